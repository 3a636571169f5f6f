"""Files that users pass on say nothing of where their data lie."""

import json
import shutil
from pathlib import Path

import pytest
from PIL import Image

from sparsight import load


@pytest.fixture
def secret(folder, tmp_path):
    """Two sets with a copy between them, a broken file and a blank, and a manifest."""
    home = tmp_path / "secret"
    shutil.copytree(folder, home / "monday")
    for label in "012":
        (home / "tuesday" / label).mkdir(parents=True)
        for name in ("8.png", "9.png"):
            (home / "monday" / label / name).rename(home / "tuesday" / label / name)
    shutil.copy(home / "monday/0/0.png", home / "tuesday/0/copy.png")
    (home / "monday/1/broken.png").write_bytes(b"\x89PNG")
    (home / "nothing").mkdir()
    Image.new("L", (8, 8)).save(home / "nothing/black.png")
    files = [*sorted(home.glob("tuesday/*/*.png")), home / "tuesday/0/gone.png"]
    (home / "list.csv").write_text(
        "\n".join(["path,label", *(f"{f},{f.parent.name}" for f in files)])
    )
    return home


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("evaluate {0}/monday --skip-broken --negatives {0}/nothing", b"\n0/"),
        ("evaluate {0}/monday --skip-broken --test {0}/tuesday", b"0/copy.png of 0/0.png"),
        ("evaluate {0}/list.csv --skip-broken", b"\ntuesday/0/"),
        ("audit {0}/monday", b",1/broken.png,"),
        ("audit {0}/monday --test {0}/tuesday", b"monday/0/0.png = tuesday/0/copy.png"),
        ("audit {0}/list.csv", b"list.csv line 9"),
    ],
)
def test_reports_name_files_from_the_datas_root(run, secret, command, name):
    assert run(*(word.format(secret) for word in command.split()), "--out", "report")[0] == 0
    written = b"".join(file.read_bytes() for file in Path("report").rglob("*") if file.is_file())
    assert b"secret" not in written
    assert name in written


def test_a_model_names_files_from_the_datas_root(run, secret):
    assert run("fit", secret / "list.csv", "--skip-broken", "-o", "model")[0] == 0
    assert b"secret" not in Path("model").read_bytes()
    assert all((secret / path).is_file() for path in load("model").paths_)
    assert all(Path(path).is_file() for path in load("model", root=secret / "list.csv").paths_)


def test_evaluate_measures_the_open_set(run, secret):
    options = "--unknown-class", 2, "--negatives", secret / "nothing", "--false-reject", 0.2
    status, out, _ = run("evaluate", secret / "monday", "--skip-broken", *options)
    found = json.loads(Path("results/results.json").read_text())["open_set"]
    assert (status, found["rate"], found["strangers"]["n_images"]) == (0, 0.2, 4)
    assert (found["negatives"]["false_accepts"], found["negatives"]["auroc"]) == (0, 1)
    assert "A false-reject rate of 20% was asked for" in out
