"""Changing, describing and using a model without Python."""

import json
import re
import shutil
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from sparsight import Recognizer, load
from sparsight.cli.sorting import folder_name


@pytest.fixture
def model(run, folder):
    """It has learnt the zeros and ones in data/. The twos are in more/."""
    Path("more").mkdir()
    (folder / "2").rename("more/2")
    assert run("fit", "data", "-o", "model", "--recipe", "pixels")[0] == 0


def counts(path="model"):
    labels, sizes = np.unique(load(path).labels_, return_counts=True)
    return dict(zip(labels.tolist(), sizes.tolist(), strict=True))


def test_version(run):
    assert run("--version") == (0, f"sparsight {version('sparsight')}\n", "")


def test_info_describes_the_model(run, model):
    status, out, _ = run("info", "model", "--images")
    assert status == 0
    for line in (
        r"1 +10",
        r"0/3.png +0",
        "20 images in 2 classes",
        "grey .* 8x8",
        "about 100% right",
    ):
        assert re.search(line, out)


def test_add_learns_each_image_once(run, model):
    assert run("add", "model", "more/2/0.png", "--label", "two", "-o", "other")[0] == 0
    assert (counts(), counts("other")) == ({"0": 10, "1": 10}, {"0": 10, "1": 10, "two": 1})
    assert "has 20 of these images already" in run("add", "model", "more", "data")[1]
    assert counts() == {"0": 10, "1": 10, "2": 10}
    assert load("model").predict(["more/2/4.png"]) == ["2"]


def test_a_model_of_numbers_takes_labels_from_folders(run, model):
    Recognizer("pixels").fit(["data/0/0.png", "data/1/0.png"], [0, 1]).save("model")
    assert run("add", "model", "more")[0] == run("remove", "model", "0")[0] == 0
    assert counts() == {1: 1, 2: 10}


def test_remove_and_relabel_take_classes_and_images(run, model):
    run("add", "model", "more")
    assert run("remove", "model", "0", "data/1/0.png", "1/1.png")[0] == 0
    assert run("relabel", "model", "two", "2", "data/1/5.png")[0] == 0
    assert counts() == {"1": 7, "two": 11}


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("add model data/0/0.png --label 1", "use relabel"),
        ("add model more -o data/0/0.png", "not a sparsight model"),
        ("remove model 0 nine", "no class or image nine"),
        ("remove model 0 1", "no images"),
        ("evaluate model data", "has learnt all these images"),
        ("evaluate model more", "no test class is one of the model's"),
        ("evaluate model more --shots 2", "only tested"),
        ("evaluate model more --recipe faces", "only tested"),
        ("evaluate model", "name the labelled images"),
        ("predict model data --sort-into data/sorted", "read twice"),
        ("predict model data --link", "is for --sort-into"),
        ("transform model data -o features.csv", ".npz"),
        ("review model more --recipe faces", "is for a new model"),
        ("review data/0/0.png more", "not a sparsight model"),
        ("review model more -o data/0/0.png", "a .csv file of their own"),
    ],
)
def test_a_refusal_changes_nothing(run, model, command, message):
    def files():
        return {file: file.read_bytes() for file in Path().rglob("*") if file.is_file()}

    if command.startswith("review"):
        pytest.importorskip("sparsight.review.server")
    before = files()
    status, _, err = run(*command.split())
    assert (status, message in err, files() == before) == (1, True, True)


@pytest.mark.filterwarnings("ignore:left out")
def test_fit_joins_sources_unless_they_disagree(run, model):
    Path("list.csv").write_text("path,label\ndata/0/0.png,0\nmore/2/0.png,2\n")
    assert run("fit", "data", "list.csv", "-o", "model", "--recipe", "pixels")[0] == 0
    assert counts() == {"0": 10, "1": 10, "2": 1}
    Path("list.csv").write_text("path,label\ndata/0/0.png,1\nmore/2/0.png,2\n")
    assert "is '0' in data but '1' in list.csv" in run("fit", "data", "list.csv", "-o", "model")[2]


def test_a_saved_model_is_tested_on_what_it_has_not_learnt(run, folder):
    files = [f"data/{k}/{i}.png" for k in "01" for i in range(4)]
    model = Recognizer("pixels").fit(files, [file[5] for file in files])
    model.save("model")
    shutil.copy(files[0], "data/0/copy.png")
    status, _, err = run("evaluate", "model", "data")
    saved = json.loads(Path("results/results.json").read_text())
    others = [f"data/{k}/{i}.png" for k in "012" for i in range(4 * (k != "2"), 10)]
    assert (status, saved["n_train"], saved["n_test"]) == (0, 8, 22)
    assert saved["accuracy"] == model.score(others, [file[5] for file in others])
    assert re.search("9 test image.*left out\n.*10 test image.*count as mistakes", err)
    assert "Worst mistakes" in Path("results/report.html").read_text()


@pytest.mark.parametrize("link", [[], ["--link"]])
def test_sorting_never_writes_over_a_file_nor_twice(run, model, link):
    shutil.copytree("data/1", "again")
    Path("again/broken.png").write_bytes(b"\x89PNG")
    Image.new("L", (8, 8)).save("again/black.png")
    Path("sorted/1").mkdir(parents=True)
    Path("sorted/1/0.png").write_text("my own")
    for _ in range(2):
        assert run("predict", "model", "data", "again", "--sort-into", "sorted", *link)[0] == 3
        sizes = {own.name: len(list(own.iterdir())) for own in Path("sorted").iterdir()}
        assert sizes == {"0": 10, "1": 21, "unknown": 1}
    assert Path("sorted/1/0.png").read_text() == "my own"
    assert Path("sorted/1/0-2.png").read_bytes() == Path("data/1/0.png").read_bytes()
    assert Path("sorted/0/0.png").is_symlink() == bool(link)


def test_a_label_is_one_harmless_folder_of_its_own():
    labels = [
        "..",
        ".",
        "",
        "../up",
        "/top",
        "a/b",
        "a\\b",
        "a:b",
        "CON",
        ".git",
        "x" * 300,
        "\udce9",
    ]
    names = [folder_name(label) for label in labels]
    assert len(set(names)) == len(labels)
    assert all(re.fullmatch(r"(?!\.|CON\b)[\w.-]{1,220}", name) for name in names)
    assert [folder_name(label) for label in ("T-72", "猫", "a b", "-1")] == [
        "T-72",
        "猫",
        "a b",
        "-1",
    ]


def test_transform_writes_the_features_with_their_paths(run, model):
    assert [run("transform", "model", "data", "-o", "f.npz")[0] for _ in range(2)] == [0, 0]
    with np.load("f.npz") as saved:
        assert len(saved["paths"]) == 20
        assert np.array_equal(saved["features"], load("model").transform(saved["paths"].tolist()))
    np.savez("f.npz", features=[1])
    assert "--force" in run("transform", "model", "data", "-o", "f.npz")[2]
