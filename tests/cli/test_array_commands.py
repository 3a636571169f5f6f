import csv
import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

from sparsight.datasets import load

pytest.importorskip("h5py")


@pytest.fixture
def digits(run, folder):
    """The digits cut to 8x6, so that a transposed one would show, with a model of each kind."""
    for file in folder.glob("*/*.png"):
        Image.open(file).crop((1, 0, 7, 8)).save(file)
    data = load("data")
    np.savez("set.npz", X=data.images.reshape(30, -1), y=data.labels)
    assert run("fit", "data", "-o", "images", "--recipe", "pixels")[0] == 0
    assert run("fit", "set.npz", "-o", "vectors")[0] == 0
    return data


def answers(run, *arguments, status=0):
    code, out, err = run("predict", *arguments)
    assert code == status, err
    return list(csv.DictReader(io.StringIO(out)))


def verdicts(rows):
    return [(row["label"], row["confidence"], row["runner_up"]) for row in rows]


def test_every_form_of_the_images_gets_the_files_answers(run, digits):
    images = digits.images
    by_columns = images.transpose(0, 2, 1).reshape(30, -1)
    np.save("stack.npy", images)
    np.save("last.npy", images.transpose(1, 2, 0))
    np.save("torch.npy", images[:, None])
    savemat("rows.mat", {"fea": by_columns})
    savemat("columns.mat", {"fea": by_columns.T})
    savemat("pages.mat", {"chips": images.transpose(1, 2, 0)})
    Path("list.txt").write_text("".join(f"{path}\n" for path in digits.paths))
    Path("list.csv").write_text("note;file\n" + "".join(f"x;{path}\n" for path in digits.paths))
    clean = verdicts(answers(run, "images", "data"))
    for form in [*Path().glob("*.np?"), *Path().glob("*.mat"), "list.txt", "list.csv"]:
        assert verdicts(answers(run, "images", form)) == clean, form


def test_a_model_fitted_to_an_array_takes_picture_files(run, digits):
    savemat("set.mat", {"fea": digits.images.T.reshape(-1, 30), "gnd": digits.labels.astype(int)})
    assert run("fit", "set.mat", "-o", "other", "--recipe", "pixels", "--shape", "8x6")[0] == 0
    assert answers(run, "other", "data") == answers(run, "images", "data")
    status, _, err = run("fit", "set.mat", "-o", "other", "--recipe", "pixels")
    assert (status, "--shape HxW" in err) == (1, True)


def test_sources_mix_in_order_and_broken_rows_are_marked(run, digits):
    rows = digits.images[[0, 10, 20]].reshape(3, -1).astype(float)
    rows[1] = np.nan
    np.save("rows.npy", rows)
    np.save("one.npy", digits.images[10])
    Path("cut.mat").write_bytes(b"MATLAB 5.0")
    Path("list.csv").write_text("path\ndata/0/gone.png\ndata/2/0.png\n")
    paths = ["data/1/0.png", "rows.npy", "cut.mat", "one.npy", "list.csv", "set.npz[29]"]
    found = answers(run, "images", *paths, status=3)
    assert [(row["path"], row["label"], bool(row["error"])) for row in found] == [
        ("data/1/0.png", "1", False),
        ("rows.npy[0]", "0", False),
        ("rows.npy[1]", "", True),
        ("rows.npy[2]", "2", False),
        ("cut.mat", "", True),
        ("one.npy", "1", False),
        ("data/0/gone.png", "", True),
        ("data/2/0.png", "2", False),
        ("set.npz[29]", "2", False),
    ]


def test_a_model_of_vectors_takes_rows_columns_and_single_vectors(run, digits):
    rows = digits.images.reshape(30, -1)
    savemat("columns.mat", {"features": rows.T})
    Path("each").mkdir()
    for i, row in enumerate(rows):
        np.save(f"each/target_{i:02}.npy", row)
    clean = answers(run, "vectors", "set.npz")
    assert [row["label"] for row in clean] == digits.labels.tolist()
    for form in ("columns.mat", "each"):
        assert verdicts(answers(run, "vectors", form)) == verdicts(clean)
    np.save("short.npy", rows[:2, :5])
    for row in answers(run, "vectors", "short.npy", "data/0/0.png", status=3):
        assert "feature vectors" in row["error"]


def test_an_ambiguous_array_says_what_to_pass(run, digits):
    square = digits.images[np.arange(48) % 30].reshape(48, -1)
    np.save("square.npy", square)
    savemat("square.mat", {"fea": square.T})
    savemat("three.mat", {"chips": digits.images[:3].transpose(1, 2, 0)})
    np.savez("two.npz", a=square, b=square[:5])
    for model, file, option, value, count in [
        ("images", "square.npy", "--sample-axis", 0, 48),
        ("vectors", "square.mat", "--sample-axis", -1, 48),
        ("images", "three.mat", "--sample-axis", -1, 3),
        ("vectors", "two.npz", "--images-from", "b", 5),
    ]:
        assert option in answers(run, model, file, status=3)[0]["error"]
        labels = [row["label"] for row in answers(run, model, file, option, value)]
        assert labels == digits.labels[np.arange(count) % 30].tolist()


@pytest.mark.parametrize("model", ["images", "vectors"])
def test_explain_takes_one_sample_of_an_array(run, digits, model):
    status, out, _ = run("explain", model, "set.npz[12]")
    assert status == 0
    assert out.startswith("Answer: 1")
    heaviest = out.split("most weight:\n")[1].splitlines()[0]
    assert heaviest.endswith("set.npz[12]" if model == "vectors" else " 1/2.png")
    for name, message in [
        ("set.npz", "such as 'set.npz[0]'"),
        ("set.npz[30]", "to set.npz[29]"),
        ("gone.npz[0]", "no file or folder gone.npz"),
    ]:
        status, _, err = run("explain", model, name)
        assert (status, message in err) == (1, True), err
