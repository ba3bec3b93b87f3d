"""torch operators on the CPU and a GPU. Run them with: bench-run examples/torch_operators.py"""

import torch
import torch.nn.functional as F

import benchjson as bj

SMALL = bj.product(shape=[(64, 1024)]).tagged("short")
LARGE = bj.product(shape=[(2048, 2048)]).tagged("long")


@bj.benchmark(
    axes=(SMALL + LARGE) * {"op": {"relu": torch.relu, "gelu": F.gelu, "silu": F.silu}},
    devices=["cpu", "cuda"],
)
def activation(state: bj.State, op, shape: tuple[int, int]) -> None:
    x = bj.random_input(shape, torch.float32, device=state.device)
    state.count(elements=x.numel(), bytes_read=x.nbytes, bytes_written=x.nbytes)
    state.exec(lambda: op(x))


@bj.benchmark(axes={"n": bj.pow2(7, 9)}, threads=[1, 2], tags=["short"])
def gemm(state: bj.State, n: int) -> None:
    a, b = bj.random_input((2, n, n), torch.float32)
    state.count(flops=2 * n**3)
    state.exec(lambda: a @ b)


@bj.benchmark(axes={"graph": [False, True], "rows": bj.pow2(4, 12)}, devices=["cuda"])
def softmax_by_hand(state: bj.State, graph: bool, rows: int) -> None:
    x = bj.random_input((rows, 1024), torch.float32, device=state.device)

    def softmax() -> torch.Tensor:
        weights = (x - x.amax(-1, keepdim=True)).exp()
        return weights / weights.sum(-1, keepdim=True)

    state.check(softmax(), x.softmax(-1))
    state.exec(softmax, cuda_graph=graph)
