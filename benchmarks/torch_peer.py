"""The textbook recipes in PyTorch: `torch_peer.py RECIPE ROWS.npz EPOCHS`. Prints JSON."""

import json
import sys
import time
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional


class WideDeep(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.deep = nn.Sequential(nn.Linear(8, 30), nn.ReLU(), nn.Linear(30, 30), nn.ReLU())
        self.head = nn.Linear(38, 1)

    def forward(self, x: Any) -> Any:
        return self.head(torch.cat([x, self.deep(x)], 1))


class Recurrent(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.words, self.head = nn.Embedding(10_000, 128), nn.Linear(128, 1)
        self.rnn = nn.RNN(128, 128, nonlinearity="relu", batch_first=True)

    def forward(self, x: Any) -> Any:
        return self.head(self.rnn(self.words(x))[1][0])


def dense(*widths: int) -> list[nn.Module]:
    pairs = [[nn.Linear(*widths[at : at + 2]), nn.ReLU()] for at in range(len(widths) - 1)]
    return [layer for pair in pairs for layer in pair][:-1]


def recipe_of(name: str) -> tuple[nn.Module, Any, Any]:
    """The model, its optimizer and its loss."""
    if name == "cnn":
        first = nn.Conv2d(1, 32, 3), nn.MaxPool2d(2), nn.ReLU(), nn.Flatten()
        model = nn.Sequential(*first, *dense(5408, 300, 100, 10))
        return model, torch.optim.SGD(model.parameters(), 0.01), functional.cross_entropy
    if name == "wide_deep":
        model = WideDeep()
        return model, torch.optim.SGD(model.parameters(), 0.001), functional.mse_loss
    model = Recurrent() if name == "rnn" else nn.Sequential(*dense(12, 6, 6, 1))
    optimizer = torch.optim.Adam(model.parameters(), fused=True)
    return model, optimizer, functional.binary_cross_entropy_with_logits


def main(name: str, file: str, count: str) -> None:
    torch.manual_seed(0)
    torch.set_flush_denormal(True)  # as TensorFlow and JAX do
    model, optimizer, loss = recipe_of(name)
    rows = {key: torch.from_numpy(each) for key, each in np.load(file).items()}

    def batch_loss(part: str, batch: Any) -> Any:
        x, y = rows[f"{part}_x"][batch], rows[f"{part}_y"][batch]
        if name == "cnn":
            return loss(model(x.permute(0, 3, 1, 2)), y.long())
        return loss(model(x)[:, 0], y.float())

    ends = [time.perf_counter()]
    for _ in range(int(count)):
        for batch in torch.randperm(len(rows["train_y"])).split(32):
            optimizer.zero_grad()
            batch_loss("train", batch).backward()
            if name == "rnn":
                nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
        with torch.no_grad():
            batches = torch.arange(len(rows["held_y"])).split(256)
            held = np.mean([batch_loss("held", batch).item() for batch in batches])
        ends.append(time.perf_counter())
    print(json.dumps({"epochs": np.diff(ends).tolist(), "loss": float(held)}))


if __name__ == "__main__":
    main(*sys.argv[1:])
