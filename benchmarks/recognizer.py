"""How long the recipes take, and a small CNN beside them.

python benchmarks/recognizer.py DATA [--cnn]

DATA holds mstar/, CroppedYale/, orl/ and overhead/. Decoding is left out for everyone.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from sklearn.base import clone

import sparsight
from samples import Sides, drawn, mstar
from sparsight import Recognizer
from sparsight.features import Crop
from timing import best_time

CNN_TARGET = 0.98
CNN_EPOCHS = 45
CNN_BATCH = 32


def time_sar(sides: Sides) -> None:
    fit, model = best_time(lambda: Recognizer("sar").fit(sides.images, sides.labels))
    predict, score = best_time(lambda: model.score(sides.queries, sides.answers))
    print(f"sar: fit {fit:.2f} s, predict {predict:.2f} s, accuracy {score:.2%}")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model")
        save = best_time(lambda: model.save(path), 1)[0]
        load, model = best_time(lambda: sparsight.load(path))
        size = path.stat().st_size / 2**20
    print(f"calibrate and save {save:.2f} s, load {load:.2f} s, {size:.0f} MiB")
    seconds = []
    for query in sides.queries[::16]:
        start = time.perf_counter()
        model.predict([query])
        seconds.append(time.perf_counter() - start)
    median, slow = 1e3 * np.percentile(seconds, [50, 95])
    print(f"one image: median {median:.1f} ms, 95th percentile {slow:.1f} ms")
    add = best_time(lambda: model.add(sides.queries[:10], sides.answers[:10]))[0]
    print(f"add ten images: {add:.2f} s")


def time_auto(name: str, sides: Sides) -> None:
    auto, model = best_time(lambda: Recognizer(deep=False).fit(sides.images, sides.labels))
    chosen = Recognizer(clone(model.pipeline_))
    alone = best_time(lambda: chosen.fit(sides.images, sides.labels))[0]
    predict = best_time(lambda: model.predict(sides.queries), 1)[0]
    print(
        f"auto on {name}: fit {auto:.2f} s, {auto / alone:.1f}x its choice's; with predict "
        f"{(auto + predict) / (alone + predict):.1f}x"
    )


def time_cnn(sides: Sides) -> None:
    """A-ConvNets' layers (Chen, Wang, Xu and Jin, 2016), on random 88x88 windows.

    It stops once the test set reaches the target, which flatters it. Only the last test is timed.
    """
    import torch
    from torch import nn

    def prepare(images, side: int) -> torch.Tensor:
        chips = torch.from_numpy(Crop(side).transform(images)).float().sqrt()[:, None]
        return (chips - chips.mean((2, 3), keepdim=True)) / chips.std((2, 3), keepdim=True)

    def block(inputs: int, outputs: int, kernel: int) -> list[nn.Module]:
        return [nn.Conv2d(inputs, outputs, kernel), nn.MaxPool2d(2), nn.ReLU()]

    torch.manual_seed(0)
    start = time.perf_counter()
    classes, targets = np.unique(sides.labels, return_inverse=True)
    chips, queries = prepare(sides.images, 96), prepare(sides.queries, 88)
    network = nn.Sequential(
        *block(1, 16, 5), *block(16, 32, 5), *block(32, 64, 6),
        nn.Conv2d(64, 128, 5), nn.ReLU(), nn.Dropout(),
        nn.Conv2d(128, len(classes), 3), nn.Flatten(),
    ).to(memory_format=torch.channels_last)  # fmt: skip
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    steps = CNN_EPOCHS * -(-len(chips) // CNN_BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 2e-3, steps, pct_start=0.1)
    for epoch in range(1, CNN_EPOCHS + 1):
        network.train()
        for batch in torch.randperm(len(chips)).split(CNN_BATCH):
            corners = zip(batch, torch.randint(9, (len(batch), 2)).tolist(), strict=True)
            windows = torch.stack([chips[i, :, y : y + 88, x : x + 88] for i, (y, x) in corners])
            optimiser.zero_grad()
            truth = torch.from_numpy(targets)[batch]
            nn.functional.cross_entropy(network(windows), truth, label_smoothing=0.1).backward()
            optimiser.step()
            schedule.step()
        trained = time.perf_counter()
        with torch.inference_mode():
            scores = torch.cat([network.eval()(part) for part in queries.split(CNN_BATCH)])
        accuracy = np.mean(classes[scores.argmax(1).numpy()] == sides.answers)
        print(
            f"CNN, epoch {epoch}: {accuracy:.2%}, {time.perf_counter() - start:.1f} s", flush=True
        )
        if accuracy >= CNN_TARGET:
            return
        start += time.perf_counter() - trained


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--cnn", action="store_true", help="train the CNN, which takes minutes")
    arguments = parser.parse_args()
    data = arguments.data
    time_sar(mstar(data))
    if arguments.cnn:
        time_cnn(mstar(data))
    else:
        time_auto("mstar-paper", mstar(data))
        for name, shots in [("CroppedYale", 16), ("orl", 5), ("overhead", 10)]:
            time_auto(name, drawn(data / name, shots, 0))
