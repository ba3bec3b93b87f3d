"""A dozen torch states on the CPU. EXTRA=0.1 makes each do a tenth more work."""

import os

import torch

import benchjson as bj

OPERATORS = {
    "relu": torch.relu,
    "gelu": torch.nn.functional.gelu,
    "softmax": lambda x: x.softmax(-1),
    "matmul": lambda x: x @ x[:128],
}


@bj.benchmark(axes={"op": OPERATORS, "rows": [200, 2000, 20_000]})
def operator(state, op, rows):
    x = bj.random_input((round(rows * (1 + float(os.environ.get("EXTRA", 0)))), 128), torch.float32)
    state.exec(lambda: op(x))
