"""NumPy benchmarks. Run them with: bench-run examples/numpy_suite.py"""

import numpy as np

import benchjson as bj

KIND = "quicksort"  # scripts/demo changes this, to have something to catch


@bj.benchmark(axes={"n": bj.pow2(10, 14, 18), "dtype": [np.float32, np.float64]}, tags=["short"])
def add(state: bj.State, n: int, dtype: type) -> None:
    x, y = bj.random_input((2, n), dtype)
    state.count(elements=n, flops=n, bytes_read=2 * x.nbytes, bytes_written=x.nbytes)
    state.exec(lambda: x + y)


@bj.benchmark(axes={"n": bj.pow2(10, 13, 16)})
def sort(state: bj.State, n: int) -> None:
    unsorted = bj.random_input(n)
    work = unsorted.copy()
    state.count(elements=n)
    state.exec(lambda: work.sort(kind=KIND), before=lambda: np.copyto(work, unsorted))
    state.check(work, np.sort(unsorted))


@bj.benchmark(axes=bj.rows("m, k, n", [(64, 64, 64), (256, 256, 256), (1024, 16, 1024)]))
def matmul(state: bj.State, m: int, k: int, n: int) -> None:
    a, b = bj.random_input((m, k)), bj.random_input((k, n), seed=1)
    state.count(flops=2 * m * k * n)
    state.exec(lambda: a @ b)
