"""Timing on a GPU: events for elapsed time, and the profiler's trace for kernel time."""
