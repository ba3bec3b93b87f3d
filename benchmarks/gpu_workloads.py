"""For gpu_check.py: sixteen workloads from 1 us to 1.4 ms, and one addition done in five ways.

Their data are random, since zeros draw little power and would hide a falling clock.
WHICH_SIDE, which gpu_check.py sets to tell two sides apart, changes nothing.
"""

import torch
from torch.nn import functional

import benchjson as bj


def normal(*shape, dtype=torch.float32):
    return torch.randn(shape, dtype=dtype, device="cuda")


def add(power):
    x, y = normal(2**power), normal(2**power)
    return lambda: x + y


def total(power):
    return normal(2**power).sum


def product(rows, size):
    a, b = normal(rows, size, dtype=torch.bfloat16), normal(size, size, dtype=torch.bfloat16)
    return lambda: a @ b


def attention():
    q, k, v = (normal(4, 16, 2048, 64, dtype=torch.bfloat16) for _ in range(3))
    return lambda: functional.scaled_dot_product_attention(q, k, v)


def layer_norm():
    x = normal(8192, 4096, dtype=torch.bfloat16)
    return lambda: functional.layer_norm(x, (4096,))


def softmax():
    x = normal(1024, 1024)

    def call():
        powers = (x - x.amax(-1, keepdim=True)).exp()
        return powers / powers.sum(-1, keepdim=True)

    return call


def lookup():
    table, rows = normal(100_000, 512), torch.randint(100_000, (16_384,), device="cuda")
    return lambda: functional.embedding(rows, table)


def transformer_layer():
    options = {"batch_first": True, "device": "cuda", "dtype": torch.bfloat16}
    layer = torch.nn.TransformerEncoderLayer(512, 8, **options).eval().requires_grad_(False)
    x = normal(8, 128, 512, dtype=torch.bfloat16)
    return lambda: layer(x)


WORKLOADS = {
    **{f"add_2^{power}": lambda p=power: add(p) for power in (10, 20, 22, 26)},
    **{f"sum_2^{power}": lambda p=power: total(p) for power in (21, 24)},
    "vector_product": lambda: product(1, 4096),
    **{f"product_{size}": lambda n=size: product(n, n) for size in (1024, 4096, 8192)},
    "attention": attention,
    "layer_norm": layer_norm,
    "softmax": softmax,
    "sort": lambda: normal(2**20).sort,
    "lookup": lookup,
    "transformer_layer": transformer_layer,
}


@bj.benchmark(axes={"name": list(WORKLOADS)}, devices=["cuda"])
def workload(state, name):
    state.exec(WORKLOADS[name]())


@bj.benchmark(
    axes={"way": ["plain", "side stream", "graph", "waits", "JAX"]}, devices=["cuda"], isolate=True
)
def placed(state, way):
    call, side = add(26), torch.cuda.Stream()

    def on_the_side():
        with torch.cuda.stream(side):
            call()

    def waits():
        call()
        torch.cuda.synchronize()

    if way == "JAX":
        try:
            import jax
        except ImportError:
            state.skip("JAX is not installed")
        x, y = (jax.random.normal(jax.random.key(seed), (2**26,)) for seed in (0, 1))
        state.exec(lambda: (x + y).block_until_ready())
    else:
        state.exec(
            {"side stream": on_the_side, "waits": waits}.get(way, call), cuda_graph=way == "graph"
        )
