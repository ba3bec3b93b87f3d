"""Benchmarks in, measurements out.

`describe` is what users write benchmarks with. `worker` runs in the measuring processes. The
modules beside them run in the parent. `describe`, `worker` and `messages` import nothing but the
standard library until a benchmark asks for more, so that no package of ours is measured along.
"""
