"""A second dozen workloads, from 5 us to 3 ms, as a library that ab_quality.py edits.

No rule was developed on these. Each one's work grows in proportion to its size.
"""

import base64
import bisect
import collections
import json
import math
import re
import struct

import numpy as np

EXTRA = 0.0


def to_json(n):
    rows = [{"id": number % 90 + 10, "name": "row", "tags": ["a", "b"]} for number in range(n)]
    return lambda: json.dumps(rows)


def find_words(n):
    text, pattern = "alpha 12 beta 345 " * n, re.compile(r"[a-z]+\s\d+")
    return lambda: pattern.findall(text)


def count(n):
    words = [f"word{number % 50}" for number in range(n)]
    return lambda: collections.Counter(words)


def search(n):
    table, keys = list(range(0, 4000, 2)), [1001] * n
    return lambda: [bisect.bisect(table, key) for key in keys]


def distances(n):
    points = [(1.5, 2.5)] * n

    def call():
        total = 0.0
        for x, y in points:
            total += math.sqrt(x * x + y * y)
        return total

    return call


class Account:
    def __init__(self):
        self.balance = 0.0

    def deposit(self, amount):
        self.balance += amount


def methods(n):
    account, amounts = Account(), [0.25] * n

    def call():
        for amount in amounts:
            account.deposit(amount)

    return call


def unpack(n):
    data = bytes(12 * n)
    return lambda: collections.deque(struct.iter_unpack("<id", data), 0)


def encode(n):
    data = b"abc" * n
    return lambda: base64.b64encode(data)


def formatting(n):
    values = [3.14159] * n
    return lambda: ",".join(f"{value:.3f}" for value in values)


def sines(n):
    x = np.linspace(0, 1, n)
    return lambda: np.sin(x)


def transforms(n):
    x = np.ones((n, 256))
    return lambda: np.fft.rfft(x)


def convolve(n):
    x, window = np.ones(n), np.ones(32)
    return lambda: np.convolve(x, window)


SIZES = {
    "to_json": 300,
    "find_words": 500,
    "count": 5000,
    "search": 100,
    "distances": 100,
    "methods": 2000,
    "unpack": 1000,
    "encode": 50_000,
    "formatting": 15_000,
    "sines": 10_000,
    "transforms": 200,
    "convolve": 20_000,
}


def make(name):
    size = round(SIZES[name] * (1 + EXTRA))
    return globals()[name](size)
