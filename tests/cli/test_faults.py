import csv
import io
import os
import re
import resource
import signal
import sys
import time
import traceback
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from sparsight.cli import main
from sparsight.recognizer import streaming

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


@pytest.fixture
def model(run, folder):
    assert run("fit", "data", "-o", "model", "--recipe", "pixels")[0] == 0
    Path("old").write_text("kept")


def start(arguments, prepare=lambda: None):
    """Run a command in a forked child, which is quick. Its errors go to the file "errors"."""
    with Path("errors").open("w", buffering=1) as errors:
        if child := os.fork():
            return child
        try:
            sys.stderr = errors
            prepare()
            try:
                main(arguments.split())
            except SystemExit as stop:
                sys.stdout.flush()  # as Python does on exit
                os._exit(stop.code)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(99)


def finish(child):
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert sorted(path.name for path in Path().iterdir()) == ["data", "errors", "model", "old"]
    assert Path("old").read_text() == "kept"
    return status, Path("errors").read_text()


def test_predict_marks_broken_files_and_goes_on(run, model, folder):
    clean = run("predict", "model", "data")[1].splitlines()
    (folder / "0/cut.png").write_bytes((folder / "0/0.png").read_bytes()[:60])
    (folder / "0/HB03333.015").write_bytes(b"[PhoenixHeaderVer")
    (folder / "1/gone.png").symlink_to("nowhere")
    os.mkfifo("pipe.png")
    Image.fromarray(np.full((8, 8), np.nan, np.float32)).save(folder / "2/hole.tif")
    status, _, err = run("predict", "model", "data", "pipe.png", "-o", "old", "--force")
    assert status == 3
    assert re.fullmatch(r"error: 5 of 35 images .* the first: data/0/HB03333.015 is cut.*\n", err)
    text = Path("old").read_text()
    marked = [row for row in csv.DictReader(io.StringIO(text)) if row["error"]]
    causes = ["cut short", "cannot be decoded", "No such file", "NaN", "pipe or device"]
    for row, cause in zip(marked, causes, strict=True):
        assert cause in row["error"]
        assert row["label"] == row["confidence"] == row["runner_up"] == ""
    assert [line for line in text.splitlines() if ",,," not in line] == clean


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_stopped_command_is_quiet_and_leaves_no_draft(model, stop):
    def stall():
        signal.signal(stop, signal.default_int_handler if stop == signal.SIGINT else signal.SIG_DFL)
        streaming.answer_images = lambda *_: os.kill(os.getpid(), stop) or time.sleep(30)

    assert finish(start("predict model data -o old --force", stall)) == (128 + stop, "")


@pytest.mark.parametrize(
    "command",
    ["predict model data", "fit data --recipe pixels", "explain model data/0/0.png"],
)
def test_a_full_disk_is_named_and_loses_nothing(model, command):
    import matplotlib.font_manager  # noqa: F401 (it may write its cache)

    def fill():
        sys.stdout = io.StringIO()
        sys.dont_write_bytecode = True  # It would be cut short too.
        resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300))

    status, errors = finish(start(f"{command} -o old --force", fill))
    assert status == 1
    assert re.fullmatch("error: old.*File too large.*\n", errors)


@pytest.mark.parametrize("command", ["predict model data", "explain model data/0/0.png"])
def test_a_closed_pipe_is_quiet(model, command):
    def close():
        reader, writer = os.pipe()
        os.close(reader)
        sys.stdout = os.fdopen(writer, "w")

    assert finish(start(command, close)) == (141, "")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="the system has no full device")
def test_full_standard_output_is_one_line(model):
    child = start("predict model data", lambda: setattr(sys, "stdout", Path("/dev/full").open("w")))  # noqa: SIM115
    assert finish(child) == (1, "error: No space left on device\n")


def test_an_unforeseen_exception_is_one_line(run, model, monkeypatch):
    monkeypatch.setattr(streaming, "answer_images", lambda *_: {}["two\nlines"])
    status, _, err = run("predict", "model", "data")
    assert status == 1
    assert re.fullmatch("error: unexpected KeyError: .*SPARSIGHT_TRACEBACK.*\n", err)
    monkeypatch.setenv("SPARSIGHT_TRACEBACK", "1")
    with pytest.raises(KeyError):
        main(["predict", "model", "data"])
