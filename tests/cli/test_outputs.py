"""No command replaces a file that it reads, or one that is not its own earlier output."""

import io
import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from sparsight._text import spreadsheet_text
from sparsight.cli import main

QUICK = "--recipe", "pixels", "--no-cache"


@pytest.fixture
def model(run, folder):
    assert run("fit", "data", "-o", "model", "--recipe", "pixels")[0] == 0


def contents(folder="."):
    files = (file for file in Path(folder).rglob("*") if file.is_file())
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}


@pytest.mark.parametrize(
    "command",
    [
        "fit data --recipe pixels -o data/0/0.png",
        "fit data --recipe pixels -o notes.csv",
        "predict model data -o data/1/0.png",
        "predict model -o data/1/0.png data/1/1.png",
        "predict model data -o notes.csv",
        "predict model data -o model",
        "explain model data/0/0.png -o data/2/0.png",
    ],
)
def test_another_file_is_replaced_only_by_force(run, model, command):
    Path("notes.csv").write_text("path,label\n")
    before = contents()
    status, _, err = run(*command.split())
    assert (status, "--force" in err, contents()) == (1, True, before)
    assert run(*command.split(), "--force")[0] == 0
    assert contents() != before


@pytest.mark.parametrize(
    "command",
    [
        "fit data --recipe pixels -o new",
        "predict model data -o new",
        *(f"explain model data/0/0.png -o new.{kind}" for kind in ("png", "pdf", "svg")),
    ],
)
def test_an_empty_file_and_an_earlier_output_are_replaced(run, model, command):
    Path(command.split()[-1]).touch()
    assert [run(*command.split())[0] for _ in range(2)] == [0, 0]


def test_an_earlier_output_that_is_read_is_kept(run, model):
    run("predict", "model", "data", "-o", "answers.csv")
    assert "one of the inputs" in run("predict", "model", "answers.csv", "-o", "answers.csv")[2]
    run("evaluate", "data", *QUICK, "--out", ".")
    assert "one of the inputs" in run("audit", "predictions.csv", "--out", ".")[2]


@pytest.mark.parametrize(
    "name", ["report.html", "results.json", "predictions.csv", "tables/classes.csv"]
)
@pytest.mark.parametrize("is_edit", [False, True])
def test_a_users_file_in_a_report_folder_is_kept(run, folder, name, is_edit):
    Path("results/tables").mkdir(parents=True)
    if is_edit:
        run("evaluate", "data", *QUICK)
    Path("results", name).write_text("my own work")
    before = contents()
    status, _, err = run("evaluate", "data", *QUICK)
    assert (status, name in err, contents()) == (1, True, before)
    assert run("evaluate", "data", *QUICK, "--force")[0] == 0


@pytest.mark.parametrize("is_listed", [True, False])
def test_a_report_folder_holds_one_run(run, folder, is_listed):
    run("evaluate", "data", *QUICK, "--learning-curve")
    mine = {"tables/notes.csv"}
    Path("results/tables/notes.csv").write_text("my own work")
    if is_listed:
        for name in ("kept.csv", "kept.tex"):
            shutil.copy(f"results/tables/learning{name[-4:]}", f"results/tables/{name}")
            mine.add(f"tables/{name}")
    else:
        page = Path("results/report.html")
        page.write_bytes(re.sub(b'<meta name="sparsight-files".*', b"", page.read_bytes()))
    assert [run("audit", "data", "--out", out)[0] for out in ("results", "fresh")] == [0, 0]
    assert contents("results").keys() == contents("fresh").keys() | mine


@pytest.mark.skipif(not Path("/dev/fd").exists(), reason="the system has no such names")
def test_what_the_shell_opened_is_appended_to(run, model):
    table = run("predict", "model", "data/0")[1]
    Path("all.csv").write_text("earlier\n")
    with Path("all.csv").open("a") as opened:
        assert run("predict", "model", "data/0", "-o", f"/dev/fd/{opened.fileno()}") == (0, "", "")
    assert Path("all.csv").read_text() == f"earlier\n{table}"


def test_plain_numbers_stay_numbers_in_a_table():
    numbers, formulas = ["-1", "+1", "-0.5", "-1e3"], ["-1+2", "+A1", "=1", "-", "-inf"]
    assert [spreadsheet_text(cell) for cell in numbers] == numbers
    assert [spreadsheet_text(cell) for cell in formulas] == [f"'{cell}" for cell in formulas]


@pytest.mark.parametrize(
    "command", ["evaluate data --recipe pixels", "audit data", "explain model data/0/0.png"]
)
def test_a_label_outside_the_terminals_encoding_is_spelled_out(run, folder, monkeypatch, command):
    (folder / "1").rename(folder / "猫")
    run("fit", "data", "-o", "model", "--recipe", "pixels")
    terminal = io.TextIOWrapper(io.BytesIO(), "cp1252")
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", terminal)
        assert run(*command.split())[0] == 0
    assert rb"\u732b" in terminal.buffer.getvalue()


def test_wildcards_are_expanded_on_windows(model, monkeypatch, capsys):
    class Windows:
        name = "nt"

        def __getattr__(self, name):
            return getattr(os, name)

    monkeypatch.setattr("typer.core.os", Windows())
    monkeypatch.setattr("gc.set_threshold", lambda _: None)
    monkeypatch.setattr(sys, "argv", ["sparsight", "predict", "model", "data/1/*.png"])
    with pytest.raises(SystemExit) as stop:
        main()
    assert (stop.value.code, len(capsys.readouterr().out.splitlines())) == (0, 11)
