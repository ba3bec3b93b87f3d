"""Suites written for asv (airspeed velocity), run as asv_runner 0.3 runs them, but without it."""
