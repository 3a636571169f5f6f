"""Decoding beside Pillow, large photographs, no-data, and ``sparsight predict`` on many files.

    python benchmarks/files.py decode DATA
    python benchmarks/files.py photographs DATA
    python benchmarks/files.py no-data DATA
    python benchmarks/files.py predict DATA --recipe sar --files 100000

DATA holds mstar/, orl/, CroppedYale/, overhead/ and few-shot/.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

from sparsight import Recognizer
from sparsight.datasets import (
    Dataset,
    find_images,
    read_images,
    scan,
    split_by_protocol,
    split_by_shots,
)
from timing import best_time

DISTINCT = 1000
BATCH = 512


def spread(files, count=DISTINCT):
    files = list(files)
    return files[:: max(len(files) // count, 1)][:count]


def as_png(files, side, folder):
    copies = [folder / f"{side}-{number}.png" for number in range(len(files))]
    for file, copy in zip(files, copies, strict=True):
        Image.open(file).resize((side, side)).save(copy)
    return copies


def decode(options, folder):
    chips = spread(find_images(options.data / "mstar"))
    sets = {
        "MSTAR, JPEG": chips,
        "ORL, PGM": spread(find_images(options.data / "orl")),
        "Yale B, PGM": spread(find_images(options.data / "CroppedYale")),
        "32x32 PNG": as_png(chips, 32, folder),
        "128x128 PNG": as_png(chips, 128, folder),
        "Overhead, colour JPEG": spread(find_images(options.data / "overhead"), 250),
    }
    readers = {
        "Pillow loop": lambda files: [np.asarray(Image.open(file)) for file in files],
        "one thread": lambda files: read_images(files, n_threads=1),
        "read_images": read_images,
    }
    print("Microseconds a file:", *readers, "ratio", sep=" | ")
    for name, files in sets.items():
        times = [best_time(lambda: read(files))[0] / len(files) for read in readers.values()]  # noqa: B023
        ratio = times[0] / times[-1]
        print(name, *(f"{1e6 * each:.0f}" for each in times), f"{ratio:.1f}", sep=" | ")


def photographs(options, folder):
    """Twelve-megapixel JPEGs: enlarged flowers with a sensor's noise, a few of them distinct."""
    entries, random = scan(options.data / "few-shot/flowers17"), np.random.default_rng(0)
    noise = random.integers(0, 12, (3000, 4000, 1), np.uint8)
    files = []
    for number, entry in enumerate(spread(entries, options.distinct)):
        large = np.asarray(Image.open(entry.path).convert("RGB").resize((4000, 3000)))
        files.append(folder / f"set/{entry.label}/{number}.jpg")
        files[-1].parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.minimum(large, 243) + noise).save(files[-1], quality=90)
    for number in range(len(files), DISTINCT):
        file = files[number % len(files)]
        os.link(file, file.with_name(f"{number}.jpg"))
    with ThreadPoolExecutor() as pool:
        full = best_time(lambda: list(pool.map(lambda f: Image.open(f).load() and 0, files[:20])))
    ours = best_time(lambda: read_images(files[:20], side=256))
    print(f"ms a file: Pillow on threads {50 * full[0]:.1f}, reduced {50 * ours[0]:.1f}")
    for command in ("fit -o model --no-deep", "evaluate --keep-duplicates --no-deep", "audit"):
        seconds, peak = run(*command.split(), "set", folder=folder)
        print(f"{command}: {seconds:.0f} s, peak {peak / 1e6:.0f} MB")


def with_gaps(image, kind, seed):
    (height, width), random = image.shape[:2], np.random.default_rng(seed)
    rows, columns = np.indices((height, width))
    cells = random.random((16, 16)) < 0.1
    gaps = {
        "none": rows < 0,
        "border": np.minimum.reduce([rows, columns, rows[::-1], columns[:, ::-1]]) < 2,
        "wedge": rows / height + columns / width < 0.7,
        "holes": cells[16 * rows // height, 16 * columns // width],
    }[kind]
    spoilt = image.astype(np.float32)
    spoilt[gaps] = np.nan
    return spoilt


def no_data(options, folder):
    """Accuracy with gaps in the queries, and then in the training images too."""
    soc = split_by_protocol(options.data / "mstar", "mstar-soc")
    splits = {"MSTAR": (split_by_shots(soc.train, 30).train, soc.test)}
    for name in ("few-shot/eurosat", "orl"):
        split = split_by_shots(scan(options.data / name), 5)
        splits[name] = split.train, split.test
    for name, (train, test) in splits.items():
        train, test = Dataset.read(train), Dataset.read(test[:: len(test) // 400 + 1])
        recipe, clean = "sar" if name == "MSTAR" else "auto", None
        for kind in ("none", "border", "wedge", "holes"):
            examples = [with_gaps(own, kind, 10_000 + i) for i, own in enumerate(train.images)]
            queries = [with_gaps(own, kind, i) for i, own in enumerate(test.images)]
            model = Recognizer(recipe, deep=False).fit(examples, train.labels)
            clean = clean or model
            scores = (f"{own.score(queries, test.labels):.1%}" for own in (clean, model))
            print(name, recipe, len(test), kind, *scores, sep=" | ")


def predict(options, folder):
    split = split_by_protocol(options.data / "mstar", "mstar-paper")
    train = spread(split.train, options.train)
    originals = [entry.path for entry in [*train, *spread(split.test)]]
    if options.png:
        copies = as_png(originals, options.png, folder)
    else:
        copies = [shutil.copy(file, folder / f"{i}.jpg") for i, file in enumerate(originals)]
    model = Recognizer(options.recipe).fit(copies[: len(train)], [entry.label for entry in train])
    model.save(folder / "model")
    queries = copies[len(train) :]

    decoding, images = best_time(lambda: read_images(queries * 3))
    batches = [images[first : first + BATCH] for first in range(0, len(images), BATCH)]
    classifying = best_time(lambda: [model.predict_with_proba(batch) for batch in batches])[0]
    rates = len(images) / decoding, len(images) / classifying
    print(f"Files a second: decoding alone {rates[0]:,.0f}, classifying alone {rates[1]:,.0f}")

    (folder / "flat").mkdir()
    done = 0
    for count in (options.files // 20, options.files):
        for number in range(done, count):
            file = queries[number % len(queries)]
            os.link(file, folder / f"flat/{number:06}{file.suffix}")
        done = count
        seconds, peak = run("predict", "model", "flat", "-o", "answers.csv", folder=folder)
        assert (folder / "answers.csv").read_text().count("\n") == count + 1
        print(
            f"predict, {count:,} files: {seconds:.1f} s with start-up, {count / seconds:,.0f} a "
            f"second ({count / seconds / min(rates):.0%} of the slower), peak {peak / 1e6:.0f} MB"
        )


def run(*arguments, folder):
    """A command's time, and its peak memory: polled, as the system's count includes its parent."""
    start, peak = time.perf_counter(), 0
    command = [sys.executable, "-m", "sparsight", *arguments]
    with psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as child:
        while child.poll() is None:
            peak = max(peak, child.memory_info().rss)
            time.sleep(0.02)
    assert child.returncode == 0
    return time.perf_counter() - start, peak


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    tasks = {"decode": decode, "photographs": photographs, "no-data": no_data, "predict": predict}
    parser.add_argument("task", choices=tasks)
    parser.add_argument("data", type=Path)
    parser.add_argument("--recipe", default="sar")
    parser.add_argument("--files", type=int, default=100_000)
    parser.add_argument("--train", type=int, default=100, help="how many images the model learns")
    parser.add_argument("--distinct", type=int, default=100, help="of the 1,000 photographs")
    parser.add_argument("--png", type=int, metavar="SIDE", help="make the chips small PNG files")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        tasks[options.task](options, Path(name))
