"""The whole loop in Chromium, with a kill and a resume."""

import csv
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from sparsight import load
from sparsight.cli import main

webdriver = pytest.importorskip("selenium.webdriver")
pytest.importorskip("sparsight.review.server")

MARKUP = "<img src=x onerror=alert(1)>"
ENTER = "\n"


@pytest.fixture
def browser():
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("chromium and chromedriver are not installed")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    no_other_host = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    for option in ("--headless", "--no-sandbox", "--no-proxy-server", no_other_host):
        options.add_argument(option)
    service = webdriver.ChromeService(shutil.which("chromedriver"))
    with webdriver.Chrome(options, service) as driver:
        driver.set_window_size(1200, 800)
        yield driver


@pytest.fixture
def start(browser, until):
    """Runs the command, and opens its page."""
    processes = []

    def start():
        command = [sys.executable, "-m", "sparsight", "review", "pile.model", "pile"]
        processes.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        browser.get(processes[-1].stdout.readline().split()[-1])
        until(lambda: browser.find_element("id", "name").text)
        return processes[-1]

    yield start
    for process in processes:
        with process:
            process.kill()


def rows():
    if not Path("pile.labels.csv").exists():
        return []
    with Path("pile.labels.csv").open(encoding="utf-8", newline="") as table:
        return [(Path(path).name, *rest) for path, *rest in list(csv.reader(table))[1:]]


@pytest.mark.skipif(os.name == "nt", reason="Windows forbids these names")
@pytest.mark.filterwarnings("ignore:left out")
def test_a_pile_becomes_a_model(pile, browser, start, until):
    for file in list(pile.glob("c2*")):
        file.rename(pile / f"{file.stem}{MARKUP}.png")
    before = {file: file.read_bytes() for file in pile.iterdir()}
    classes = {"c0": "round", "c1": "flat", "c2": MARKUP}
    expected = []

    def texts(selector):
        script = (
            "return [...document.querySelectorAll(arguments[0])].map(e => e.alt ?? e.innerText)"
        )
        return browser.execute_script(script, selector)

    def press(keys):
        webdriver.ActionChains(browser, duration=0).send_keys(keys).perform()

    def shown():
        return until(lambda: texts("#single:not([hidden]) #name"))[0]

    def answer(keys, status="labelled"):
        name = shown()
        press(keys)
        expected.append((name, classes[name[:2]] * (status == "labelled"), status))
        until(lambda: rows() == expected and shown() != name)

    def name_it():
        answer(f"n{classes[shown()[:2]]}{ENTER}")

    first = start()
    while len(expected) < 6 or len({label for _, label, _ in expected}) < 3:
        name_it()
    until(lambda: "%" in texts("#accuracy")[0] and len(texts(".guess")) == 3)
    assert texts(".guess .label")[0] == classes[shown()[:2]]
    assert all(name[:2] == shown()[:2] for name in texts(".guess:first-child img"))
    answer(ENTER)
    answer(texts(".class kbd")[texts(".class .label").index(classes[shown()[:2]])])
    answer("s", "skipped")
    answer("b", "background")
    press("u")
    undone = expected.pop()[0]
    until(lambda: rows() == expected and shown() == undone)
    name_it()
    assert browser.get_log("browser") == []

    first.kill()
    until(lambda: "not running" in texts("#trouble")[0])
    assert rows() == expected
    second = start()
    browser.get_log("browser")  # It has the requests that the kill cut off.
    assert shown() not in [name for name, _, _ in expected]
    assert sum(map(int, texts(".class .figure"))) == len(expected) - 1
    assert sorted(texts(".class .label")) == sorted(classes.values())

    until(lambda: texts(".guess"))
    press("g")
    unticked, *ticked = until(lambda: texts(".tile img"))
    browser.find_element("css selector", ".tile").click()
    press(ENTER)
    expected += [(name, classes[name[:2]], "labelled") for name in ticked]
    until(lambda: rows() == expected)
    assert len(ticked) > 3
    assert unticked not in [name for name, _, _ in expected]
    press("g")
    answer("b", "background")
    assert browser.find_elements("css selector", "[onerror]") == []
    assert browser.get_log("browser") == []

    second.send_signal(signal.SIGINT)
    assert f"Wrote pile.model: {len(expected) - 2} images in 3 classes" in second.communicate()[0]
    assert second.returncode == 0
    with pytest.raises(SystemExit, match="0"):
        main(["fit", "pile.labels.csv", "-o", "again.model"])
    for model in map(load, ("pile.model", "again.model")):
        assert model.score(list(before), [classes[file.name[:2]] for file in before]) > 0.95
        assert len(model.model_.background.examples) == 1
    assert {file: file.read_bytes() for file in pile.iterdir()} == before
