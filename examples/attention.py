"""torch's attention against a hand-written one. docs/tune.md works through it."""

import torch
from torch.nn.functional import scaled_dot_product_attention

import benchjson as bj


def manual(q, k, v):
    scores = q @ k.transpose(-2, -1) * q.shape[-1] ** -0.5
    return torch.softmax(scores, -1) @ v


@bj.benchmark(
    axes={
        "impl": {"sdpa": scaled_dot_product_attention, "manual": manual},
        "shape": [(1, 4, 64, 32), (1, 4, 512, 64)],
        "dtype": [torch.float32, torch.bfloat16],
        "compiled": [False, True],
    },
    threads=[1, 2],
)
def attention(state, impl, shape, dtype, compiled):
    q, k, v = (bj.random_input(shape, dtype, seed=seed) for seed in range(3))
    flops = 4 * q.numel() * shape[2]  # two matrix products
    state.count(flops=flops, bytes_read=3 * q.nbytes, bytes_written=q.nbytes)
    run = torch.compile(impl) if compiled else impl
    with torch.no_grad():
        state.check(run(q, k, v), scaled_dot_product_attention(q, k, v))
        state.exec(lambda: run(q, k, v))
