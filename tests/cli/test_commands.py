import json
import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from sklearn.datasets import load_digits


def results(folder):
    return json.loads((folder / "results.json").read_text())


def test_demo_recognises_digits_and_writes_nothing(run, tmp_path):
    status, out, err = run("demo")
    assert (status, err) == (0, "")
    assert float(re.search(r"Accuracy ([\d.]+)%", out)[1]) > 90
    assert not any(tmp_path.iterdir())


def test_evaluate_prints_and_saves_the_same_scores(run, folder, tmp_path):
    status, out, err = run("evaluate", folder, "--shots", 4, "--seed", 7)
    saved = results(tmp_path / "results")
    assert (status, err) == (0, "")
    assert (saved["n_train"], saved["n_test"], saved["settings"]["seed"]) == (12, 18, 7)
    assert 0.8 < saved["accuracy"] <= 1
    assert f"Accuracy {saved['accuracy']:.2%}" in out
    for score in saved["per_class"]:
        assert re.search(rf"{score['label']} +4 +6 +{score['n_correct']} ", out)


def test_same_seed_gives_the_same_results(run, folder, tmp_path):
    def untimed(name, *options):
        assert (
            run("evaluate", folder, "--folds", 3, "--repeats", 2, "--out", name, *options)[0] == 0
        )
        return results(tmp_path / name) | {"seconds": None}, (
            tmp_path / name / "predictions.csv"
        ).read_text()

    first = untimed("a")
    assert first == untimed("a") == untimed("b", "--no-cache")
    assert not (tmp_path / "b/cache").exists()
    assert first[1] != untimed("a", "--seed", 5)[1]


def test_demo_writes_a_report_on_request(run, tmp_path):
    assert run("demo", "--out", "report")[0] == 0
    curve = results(tmp_path / "report")["learning_curve"]
    assert list(curve) == ["1", "2", "5", "10", "20"]
    assert curve["1"]["accuracy"] + 0.1 < curve["20"]["accuracy"]
    assert "Worst mistakes" in (tmp_path / "report/report.html").read_text()


def test_recipe_options_reach_the_model_and_the_results(run, folder, tmp_path, vgg19_file):
    options = ("--recipe", "m-jsr", "--dimensions", 8, "--block", 1, "--weights")
    assert run("evaluate", folder, *options, vgg19_file)[0] == 0
    saved = results(tmp_path / "results")
    assert saved["accuracy"] > 0.8
    assert (saved["settings"]["dimensions"], saved["settings"]["weights"]) == (8, vgg19_file.name)
    missing = run("evaluate", folder, *options, "absent.pth")
    assert missing == (1, "", "error: there is no weights file at absent.pth\n")


def test_broken_image_stops_the_run_and_keeps_earlier_results(run, folder, tmp_path):
    run("evaluate", folder)
    before = results(tmp_path / "results")
    (folder / "1/3.png").write_bytes(b"\x89PNG")
    status, out, err = run("evaluate", folder)
    assert (status, out) == (1, "")
    assert re.fullmatch(r"error: .*1/3\.png is not an image.*\n", err)
    assert results(tmp_path / "results") == before


def test_nan_is_traced_to_its_file(run, folder):
    Image.fromarray(np.full((8, 8), np.nan, np.float32)).save(folder / "2/hole.tif")
    assert "hole.tif: every pixel is no-data" in run("evaluate", folder)[2]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems forbid these names")
def test_class_names_stay_text(run, folder, tmp_path):
    names = ["[red]:smile:", "\x1b[2J", os.fsdecode(b"caf\xe9")]
    for label, name in enumerate(names):
        (folder / str(label)).rename(folder / name)
    status, out, _ = run("evaluate", folder, "--out", "a/b")
    assert status == 0
    assert all(text in out for text in ["[red]:smile:", r"\x1b[2J", r"caf\udce9"])
    assert {score["label"] for score in results(tmp_path / "a/b")["per_class"]} == set(names)


@pytest.mark.parametrize(
    ("arguments", "expected", "message"),
    [
        ("evaluate nowhere", 1, "no folder nowhere"),
        ("evaluate data --recipe best", 1, "choose from"),
        ("evaluate data --protocol mstar-paper", 1, "no MSTAR chips"),
        ("evaluate data --shots 11", 1, "has only 10"),
        ("evaluate data --shots 10", 1, "no images are left"),
        ("evaluate data --out data/0/0.png", 1, "not a folder"),
        ("evaluate data --shots 0", 2, "--shots"),
        ("evaluate", 2, "DATA"),
        ("train", 2, "No such command"),
    ],
)
def test_error_is_one_line_and_writes_nothing(run, folder, tmp_path, arguments, expected, message):
    status, out, err = run(*arguments.split())
    assert (status, out) == (expected, "")
    assert re.fullmatch(f"error: .*{message}.*\n", err)
    assert list(tmp_path.iterdir()) == [folder]


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "sparsight", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "evaluate" in done.stdout
    loaded = set(re.findall(r"\| +(\w+)", done.stderr))
    assert "typer" in loaded
    assert not loaded & {"matplotlib", "numpy", "sklearn", "torch"}


def test_first_papers_experiment(run, data_dir, tmp_path):
    options = "--protocol", "mstar-paper", "--recipe", "src-paper"
    assert "warning: the background alone" in run("evaluate", data_dir / "mstar", *options)[2]
    saved = results(tmp_path / "results")
    assert (saved["n_train"], saved["n_test"]) == (2747, 3203)
    assert saved["accuracy"] == pytest.approx(0.8976, abs=0.02)


def test_audit_names_faults_and_writes_only_on_request(run, folder, tmp_path):
    (folder / "0/cut.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    status, out, err = run("audit", folder)
    assert (status, err) == (0, "")
    assert "30 readable images in 3 classes; 1 unreadable" in out
    assert re.search(r"unreadable +\S+cut\.png", out)
    assert [path.name for path in tmp_path.iterdir()] == ["data"]
    assert run("audit", folder, "--out", "checked")[0] == 0
    assert results(tmp_path / "checked")["n_images"] == 30


def test_evaluate_stops_at_a_broken_image_unless_told_to_skip(run, folder, tmp_path):
    (folder / "0/cut.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    status, _, err = run("evaluate", folder, "--shots", 4)
    assert (status, "cut.png" in err, (tmp_path / "results").exists()) == (1, True, False)
    status, _, err = run("evaluate", folder, "--shots", 4, "--skip-broken")
    assert (status, "cut.png" in err, results(tmp_path / "results")["n_test"]) == (0, True, 18)


@pytest.mark.parametrize("options", [(), ("--shape", "8x8")])
def test_evaluate_takes_vectors_as_they_are_or_as_images(run, tmp_path, options):
    vectors, labels = load_digits(n_class=4, return_X_y=True)
    np.savez(tmp_path / "digits.npz", X=vectors, y=labels)
    status, _, err = run("evaluate", "digits.npz", "--shots", 10, "--repeats", 2, *options)
    assert (status, err) == (0, "")
    assert results(tmp_path / "results")["accuracy"] > 0.9


@pytest.mark.parametrize("out", ["data", "data/results"])
def test_reports_among_the_data_do_not_change_it(run, folder, out):
    (folder / "2").rename(folder / "tables")
    shutil.copy(folder / "0/0.png", folder / "1/copy.png")
    first = run("evaluate", "data", "--folds", 3, "--out", out)
    assert run("audit", "data", "--out", out)[0] == 0
    assert run("evaluate", "data", "--folds", 3, "--out", out) == first
    assert (first[0], first[2]) == (0, "")
