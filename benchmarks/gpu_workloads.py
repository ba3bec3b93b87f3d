"""Copies and matmuls from 2 us to 5 ms on a current data-centre GPU, for gpu_check.py."""

import torch

import benchjson as bj


def copy(size, device):
    source = torch.ones(size, device=device)
    target = torch.empty_like(source)
    return lambda: target.copy_(source)


def matmul(size, device):
    # Zeros draw little power, so the clock is the same for every tool that times this.
    a = torch.zeros(size, size, dtype=torch.bfloat16, device=device)
    product = torch.empty_like(a)
    return lambda: torch.mm(a, a, out=product)


SIZES = [
    *((copy, 2**power) for power in (16, 20, 22, 24, 26, 29)),
    *((matmul, size) for size in (128, 512, 1024, 2048, 4096, 12288)),
]


@bj.benchmark(axes=bj.rows("kernel, size", SIZES), devices=["cuda"])
def workload(state, kernel, size):
    state.exec(kernel(size, state.device))
