"""How fast this machine runs an encoder's layers. Run as a program, it measures the card."""

import json
import time

import torch
from torch import nn
from torch.nn import functional

from idiomsearch.models.device import Device, plain_torch

_ROW_TOKENS, _HEAD_SIZE, _SECONDS = 32, 64, 0.7


def layer_flops(hidden: int, precision: str, *, gpu: bool = False) -> float:
    """Operations a second, on all threads. It is a mean, so other programs' work shows in it."""
    device, rows = Device.choose(precision, gpu=gpu), 256 if gpu else 32
    hidden = min(-(-hidden // _HEAD_SIZE) * _HEAD_SIZE, 1024)
    with plain_torch(gpu), torch.no_grad(), device.computing():
        maps = nn.Linear(hidden, 6 * hidden), nn.GELU(), nn.Linear(6 * hidden, hidden)
        layer = nn.Sequential(*maps, nn.LayerNorm(hidden)).to(device.place, device.weight_dtype)
        tokens = maps[0].weight.new_ones(rows, _ROW_TOKENS, hidden).normal_()

        def run() -> None:
            heads = layer(tokens).unflatten(2, (-1, _HEAD_SIZE)).transpose(1, 2)
            for part in heads.split(rows if gpu else 1):  # a CPU attends row by row
                attended = functional.scaled_dot_product_attention(part, part, part)
            attended.sum().item()  # which waits for a card

        run()
        began, runs = time.perf_counter(), 0
        while (seconds := time.perf_counter() - began) < _SECONDS:
            run()
            runs += 1
    return 24 * hidden**2 * rows * _ROW_TOKENS * runs / seconds


if __name__ == "__main__":
    print(json.dumps([layer_flops(1024, "auto", gpu=True), torch.cuda.mem_get_info()[0]]))
