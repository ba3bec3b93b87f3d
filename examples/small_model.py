"""A transformer layer, forward and backward. Run it with: bench-run examples/small_model.py"""

import torch

import benchjson as bj

TOKENS, WIDTH = 64, 128
SETTINGS = {"axes": {"batch": [1, 8]}, "devices": ["cpu", "cuda"]}


def model_and_input(state: bj.State, batch: int) -> tuple[torch.nn.Module, torch.Tensor]:
    torch.manual_seed(0)
    layer = torch.nn.TransformerEncoderLayer(WIDTH, 4, 4 * WIDTH, dropout=0.0, batch_first=True)
    state.count(elements=batch * TOKENS)
    state.summary("Parameters", sum(weights.numel() for weights in layer.parameters()))
    return layer.to(state.device), bj.random_input((batch, TOKENS, WIDTH), device=state.device)


@bj.benchmark(**SETTINGS)
def forward(state: bj.State, batch: int) -> None:
    model, x = model_and_input(state, batch)
    model.eval()
    with torch.no_grad():
        state.exec(lambda: model(x))


@bj.benchmark(**SETTINGS)
def backward(state: bj.State, batch: int) -> None:
    model, x = model_and_input(state, batch)

    def step(timer) -> None:
        loss = model(x).square().mean()
        with timer:
            loss.backward()

    state.exec(step, before=model.zero_grad, timer=True)
