"""Suites for pytest-benchmark and pytest-codspeed. Real pytest collects them and sets them up.

`session` and `plugin` import pytest, so only a worker that has such a file loads them.
"""
