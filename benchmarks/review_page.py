"""How quickly the review page starts and answers, in Chromium.

python benchmarks/review_page.py SET [--unlabelled 10000] [--labelled 500] [--keys 60] [--pause 0.5]

SET is a folder of class folders. Its images are moved by a few pixels to make up the numbers.
"""

import argparse
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
from PIL import Image
from selenium import webdriver

from sparsight import Recognizer
from sparsight.datasets import Dataset, scan

# Presses a key. Gives the milliseconds until another image is painted, and until the page has
# guesses that take in the answer.
PRESS = """
const [key, done] = arguments;
const text = (id) => document.getElementById(id).textContent;
const labelled = () => parseInt(text("progress").match(/(\\d+) labelled/)?.[1] ?? 0);
const until = async (test) => { while (!test()) await new Promise(requestAnimationFrame); };
const [start, name, count] = [performance.now(), text("name"), labelled()];
document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
until(() => text("name") !== name).then(async () => {
  await document.querySelector("#query img").decode();
  await new Promise(requestAnimationFrame);
  const shown = performance.now() - start;
  await until(() => labelled() > count && document.body.ariaBusy === "false");
  done([shown, performance.now() - start]);
});
"""
KEY_OF = """
return [...document.querySelectorAll(".class")]
  .find((own) => own.querySelector(".label").textContent === arguments[0]).firstChild.textContent;
"""


def prepare(options: argparse.Namespace, home: Path) -> None:
    """The labelled images make old.model, and the others go to pile/ with their class first."""
    entries, random = scan(options.set), np.random.default_rng(0)
    data = Dataset.read(
        entries[i] for i in random.permutation(len(entries))[: 4 * options.labelled]
    )
    Recognizer().fit(data.images[: options.labelled], data.labels[: options.labelled]).save(
        home / "old.model"
    )
    (home / "pile").mkdir()
    for number, at in enumerate(
        random.integers(options.labelled, len(data), size=options.unlabelled)
    ):
        moved = np.roll(data.images[at], random.integers(-4, 5, 2), (0, 1))
        Image.fromarray(moved).save(home / f"pile/{data.labels[at]}@{number}.jpg", quality=95)


@contextmanager
def reviewing(browser: webdriver.Chrome, home: Path, model: str) -> Iterator[psutil.Process]:
    start = time.perf_counter()
    (home / "answers.csv").unlink(missing_ok=True)
    command = [sys.executable, "-m", "sparsight", "review", model, "pile", "-o", "answers.csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=home) as process:
        try:
            browser.get(process.stdout.readline().split()[-1])
            while not browser.find_element("id", "name").text:
                time.sleep(0.05)
            print(f"{model}: the first image after {time.perf_counter() - start:.1f} s")
            yield psutil.Process(process.pid)
        finally:
            process.kill()


def measure(options: argparse.Namespace, home: Path) -> None:
    settings = webdriver.ChromeOptions()
    settings.binary_location = shutil.which("chromium")
    for option in ("--headless", "--no-sandbox", "--disable-background-networking"):
        settings.add_argument(option)
    with webdriver.Chrome(
        settings, webdriver.ChromeService(shutil.which("chromedriver"))
    ) as browser:
        with reviewing(browser, home, "new.model"):
            pass
        with reviewing(browser, home, "old.model") as process:
            start, times = time.perf_counter(), []
            while "to read" in browser.find_element("id", "progress").text:
                time.sleep(0.5)
            print(f"all are read after {time.perf_counter() - start:.0f} s more")
            for _ in range(options.keys):
                time.sleep(options.pause)
                label = browser.find_element("id", "name").text.partition("@")[0]
                times.append(
                    browser.execute_async_script(PRESS, browser.execute_script(KEY_OF, label))
                )
            for name, own in zip(("next image", "new guesses"), np.transpose(times), strict=True):
                figures = np.percentile(own, [50, 95, 100]).round().astype(int)
                print("{}: median {} ms, 95% {} ms, longest {} ms".format(name, *figures))
            print(f"memory: {process.memory_info().rss >> 20} MiB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path)
    for name, default in (("unlabelled", 10_000), ("labelled", 500), ("keys", 60), ("pause", 0.5)):
        parser.add_argument(f"--{name}", type=type(default), default=default)
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        prepare(arguments, Path(folder))
        measure(arguments, Path(folder))
