"""A dozen CPU workloads from 100 ns to 10 ms, for the scripts in this directory.

EXTRA=0.1 makes each do a tenth more real work. RARE=1 makes one call in 50 do a hundred times
the work. COPIES=17 repeats the dozen, to make a large suite.
"""

import hashlib
import os
import random
import zlib

import numpy as np

import benchjson as bj


def python_sum(n):
    values = list(range(n))
    return lambda: sum(values)


def python_loop(n):
    def loop():
        total = 0.0
        for number in [0.5] * n:
            total += number * number

    return loop


def sha256(n):
    data = bytes(n)
    return lambda: hashlib.sha256(data).digest()


def compress(n):
    data = bytes(random.Random(0).choices(b"abcdefgh", k=n))
    return lambda: zlib.compress(data, 1)


def add(n):
    x, y = np.ones(n), np.ones(n)
    return lambda: x + y


def exp(n):
    x = bj.random_input(n, "float64")
    return lambda: np.exp(x)


def cumsum(n):
    x = np.ones(n)
    return x.cumsum


def sort(n):
    x = bj.random_input((n, 1000), "float64")
    return lambda: np.sort(x)


def matmul(n):
    a, b = np.ones((n, 96)), np.ones((96, 96))
    return lambda: a @ b


SIZES = {
    "sum_tiny": (python_sum, 20),
    "sum": (python_sum, 1000),
    "loop": (python_loop, 200),
    "loop_long": (python_loop, 100_000),
    "sha256": (sha256, 30_000),
    "compress": (compress, 900_000),
    "add": (add, 20_000),
    "add_large": (add, 1_000_000),
    "exp": (exp, 10_000),
    "cumsum": (cumsum, 50_000),
    "sort": (sort, 200),
    "matmul": (matmul, 960),
}


def make(name):
    build, size = SIZES[name]
    call = build(round(size * (1 + float(os.environ.get("EXTRA", 0)))))
    if "RARE" not in os.environ:
        return call
    generator, repeats = random.Random(), 100 if os.environ["RARE"] == "1" else 1

    def sometimes_slow():
        for _ in range(repeats if generator.random() < 1 / 50 else 1):
            call()

    return sometimes_slow


@bj.benchmark(axes={"copy": range(int(os.environ.get("COPIES", 1))), "name": list(SIZES)})
def workload(state, name):
    state.exec(make(name))
