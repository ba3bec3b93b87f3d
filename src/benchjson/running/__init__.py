"""Benchmarks in, a result out: plans, workers, and the one loop of rounds.

A *process run* is what one worker process measures of one state. A *round* gives each state that
is due one more, in fresh workers. `worker` and `messages` need only the standard library.
"""
