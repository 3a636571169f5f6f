import csv
import io
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from reference.scenes import chips
from sparsight import load
from sparsight.features import Resample
from sparsight.recognizer import streaming


def table(text):
    return list(csv.DictReader(io.StringIO(text)))


@pytest.fixture
def model(run, folder):
    status, out, err = run("fit", "data", "-o", "digits.model")
    assert (status, err) == (0, "")
    assert re.search(r"Recipe: .*held-out.*\nExpect about \d+% .*\n.*30 images in 3 classes", out)
    return "digits.model"


def test_predict_streams_files_and_folders_as_python_answers(run, model, monkeypatch):
    monkeypatch.setattr(streaming, "BATCH_FILES", 4)
    status, out, err = run("predict", model, "data/2/0.png", "data")
    rows = table(out)
    assert (status, err, len(rows)) == (0, "", 31)
    probabilities = load(model).predict_proba([row["path"] for row in rows])
    for row, own in zip(rows, probabilities, strict=True):
        assert row["label"] == Path(row["path"]).parent.name
        assert float(row["confidence"]) == pytest.approx(own.max(), abs=1e-4)
        assert row["runner_up"] == str(np.argsort(-own, kind="stable")[1])
    run("predict", model, "data/2/0.png", "data", "-o", "out/answers.csv")
    assert Path("out/answers.csv").read_text() == out


def test_a_stranger_is_unknown(run, model):
    Image.fromarray(255 * np.eye(8, dtype=np.uint8)).save("line.png")
    (row,) = table(run("predict", model, "line.png", "--false-reject", 0.1)[1])
    assert (row["label"], row["confidence"]) == ("unknown", "")


def test_what_is_plainly_nothing_is_unknown_with_no_option(run, model):
    Image.new("L", (8, 8)).save("black.png")
    black, digit = table(run("predict", model, "black.png", "data/1/0.png")[1])
    assert (black["label"], black["confidence"], digit["label"]) == ("unknown", "", "1")
    expected = load(model).score_samples(["black.png", "data/1/0.png"])
    assert [float(row["familiarity"]) for row in (black, digit)] == pytest.approx(
        expected, abs=1e-4
    )
    assert run("explain", model, "black.png")[1].startswith("Answer: unknown")


def test_a_class_called_unknown_is_told_from_no_class(run, folder):
    (folder / "1").rename(folder / "unknown")
    run("fit", "data", "-o", "model")
    Image.new("L", (8, 8)).save("black.png")
    rows = table(run("predict", "model", "black.png", "data/unknown/0.png")[1])
    assert [row["label"] for row in rows] == ["unknown (no class)", "unknown"]


def test_fitting_to_answers_leaves_out_the_unknown_ones(run, model):
    for name in ("black.png", "corrected.png"):
        Image.new("L", (8, 8), 7 * len(name)).save(name)
    answers = run("predict", model, "data", "black.png", "corrected.png")[1]
    answers = answers.replace("corrected.png,unknown", "corrected.png,grey")
    Path("answers.csv").write_text(answers.replace("confidence,runner_up", "Confidence,Runner up"))
    status, _, err = run("fit", "answers.csv", "-o", "second.model")
    assert status == 0
    assert "left out 1 row(s) that predict answered with unknown" in err
    assert load("second.model").classes_.tolist() == ["0", "1", "2", "grey"]


def test_background_examples_make_their_like_unknown(run, folder):
    (folder / "2").rename("twos")
    Path("twos/9.png").rename("two.png")
    run("fit", "data", "-o", "plain.model")
    run("fit", "data", "-o", "warned.model", "--background", "twos")
    labels = [
        table(run("predict", f"{m}.model", "two.png")[1])[0]["label"] for m in ("plain", "warned")
    ]
    assert labels[0] != labels[1] == "unknown"


def test_a_scene_gets_an_error_from_a_chip_model(run, folder):
    run("fit", "data", "-o", "model", "--recipe", "sar", "--dimensions", 8)
    Image.open("data/0/0.png").resize((900, 700)).save("scene.png")
    status, out, _ = run("predict", "model", "scene.png", "data/0/0.png")
    scene, chip = table(out)
    assert (status, scene["label"], chip["label"]) == (3, "", "0")
    assert "700x900 pixels, of which the recipe would see only the middle 80x80" in scene["error"]


def test_any_option_of_a_recipe_reaches_the_model(run, folder):
    assert (
        run("fit", "data", "-o", "model", "--recipe", "pixels", "--option", "penalty=0.25")[0] == 0
    )
    assert load("model").pipeline_[-1].penalty == 0.25
    status, _, err = run("fit", "data", "-o", "model", "--recipe", "pixels", "--option", "size=2")
    assert (status, err) == (1, "error: no recipe has an option 'size'; pixels has penalty\n")


def test_a_manifests_groups_are_held_out_together(run, folder):
    rows = [f"data/{k}/{i}.png,{k},sitting {k}" for k in range(3) for i in range(10)]
    Path("list.csv").write_text("\n".join(["path,label,group", *rows]))
    assert "no class has a second image" in run("fit", "list.csv", "-o", "model")[1]
    assert b"sitting" not in Path("model").read_bytes()


def test_names_are_not_formulas(run, folder):
    for old, new in enumerate(["=1+1", "@x", 'a,"é"']):
        (folder / str(old)).rename(folder / new)
    run("fit", "data", "-o", "model")
    Path("+.png").write_bytes((folder / "@x/0.png").read_bytes())
    rows = table(run("predict", "model", "+.png", "data")[1])
    assert rows[0]["path"] == "'+.png"
    assert {row[key] for row in rows for key in ("label", "runner_up")} == {"'=1+1", "'@x", 'a,"é"'}


def test_fit_leaves_the_test_folder_alone(run, folder):
    for label in "012":
        for i in range(10):
            to = Path("split", "train" if i < 4 else "test", label)
            to.mkdir(parents=True, exist_ok=True)
            (folder / label / f"{i}.png").rename(to / f"{i}.png")
    assert "12 images" in run("fit", "split", "-o", "model")[1]


def test_explain_names_the_training_file_and_draws(run, model, folder):
    status, out, err = run("explain", model, "data/1/3.png", "-o", "why.png", "--root", "data")
    assert (status, err) == (0, "")
    assert re.search(rf"Answer: 1\n(.*\n)*.*most weight:\n.* {folder / '1/3.png'}\n", out)
    assert np.asarray(Image.open("why.png")).std() > 10


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            "predict digits.model broken.png -o old --force",
            "old is kept: broken.png is not an",
        ),
        ("predict digits.model data nowhere -o old --force", "no file or folder nowhere"),
        ("predict digits.model empty -o old --force", "holds no images"),
        ("predict old data", "old is damaged, or is not a sparsight model"),
        ("predict digits.model data -o digits.model", "one of the inputs"),
        ("fit data -o old --force --false-reject 5", "between 0 and 1"),
        ("fit data -o empty", "it is a folder"),
        ("explain absent broken.png", "absent: No such file"),
    ],
)
def test_failure_is_one_line_and_loses_nothing(run, model, tmp_path, arguments, message):
    Path("broken.png").write_bytes(b"\x89PNG")
    Path("old").write_text("kept")
    Path("empty").mkdir()
    before = {path: path.stat().st_size for path in tmp_path.iterdir()}
    status, out, err = run(*arguments.split())
    assert (status, out) == (1, "")
    assert re.fullmatch(f"error: .*{message}.*\n", err)
    assert {path: path.stat().st_size for path in tmp_path.iterdir()} == before


def test_fit_takes_unlabelled_images_and_predict_a_pixel_size(run, tmp_path):
    images, labels = chips(3, 0)
    np.savez(tmp_path / "train.npz", images=images, labels=labels)
    queries, truths = chips(4, 1)
    np.save(tmp_path / "pool.npy", queries)
    np.save(tmp_path / "coarse.npy", np.rot90(Resample(44).transform(queries), axes=(1, 2)))
    options = "--no-deep --pixel-size 0.2 --look up --unlabelled pool.npy"
    status, out, _ = run(*f"fit train.npz -o chips.model {options}".split())
    assert status == 0
    assert "12 unlabelled images" in out
    status, out, _ = run("predict", "chips.model", "coarse.npy", "--pixel-size", 0.4, "--look", 270)
    rows = table(out)
    answers = [row["runner_up"] if row["label"] == "unknown" else row["label"] for row in rows]
    assert np.mean(np.array(answers) == truths.astype(str)) > 0.9
