import csv
import json
import shutil

import numpy as np
import pytest
from PIL import Image

from reference.scenes import patterns
from sparsight.audit import audit
from sparsight.datasets import Dataset


def textures(count, seed=0, side=48):
    """Unrelated images that survive resizing."""
    coarse = np.random.default_rng(seed).integers(0, 256, (count, 12, 12), np.uint8)
    return [Image.fromarray(own).resize((side, side), Image.Resampling.BICUBIC) for own in coarse]


@pytest.fixture
def clean(tmp_path):
    images = iter(textures(24))
    for split, count in (("train", 8), ("test", 4)):
        for label in ("a", "=b<i>"):
            (tmp_path / "data" / split / label).mkdir(parents=True)
            for number in range(count):
                next(images).save(tmp_path / "data" / split / label / f"{number}.png")
    return tmp_path / "data"


def test_a_clean_set_has_counts_and_no_problems(clean):
    found = audit(clean)
    assert found.problems == []
    for own in found.classes:
        assert (own.n_images, own.splits) == (12, {"train": 8, "test": 4})
        assert (own.sizes, own.depths) == ({"48x48": 12}, {"8-bit grey": 12})


def test_each_planted_fault_is_found_and_nothing_else(clean, tmp_path):
    (clean / "train/a/cut.png").write_bytes((clean / "train/a/0.png").read_bytes()[:100])
    Image.new("RGB", (48, 48), "teal").save(clean / "train/a/flat.png")
    Image.new("L", (48, 48)).save(clean / "test/a/black.png")
    shutil.copy(clean / "train/a/1.png", clean / "test/a/leak.png")
    shutil.copy(clean / "train/a/2.png", clean / "train/a/again.png")
    Image.open(clean / "train/a/3.png").resize((64, 64)).save(clean / "train/=b<i>/wrong.jpg")
    deep = np.asarray(textures(1, seed=1)[0], np.uint16) * 257
    Image.fromarray(deep).save(clean / "train/a/deep.png")

    found = audit(clean)
    found.save(tmp_path / "out")
    text = (tmp_path / "out/results.json").read_text().replace(f"{clean}/", "")
    saved = json.loads(text)
    assert list(saved["unreadable"]) == ["train/a/cut.png"]
    assert sorted(saved["blank"]) == ["test/a/black.png", "train/a/flat.png"]
    assert [(sorted(own.pop("members")), *own.values()) for own in saved["duplicates"]] == [
        (["train/=b<i>/wrong.jpg", "train/a/3.png"], False, True, False),
        (["test/a/leak.png", "train/a/1.png"], True, False, True),
        (["train/a/2.png", "train/a/again.png"], True, False, False),
    ]
    assert found.classes[1].depths == {"8-bit grey": 15, "8-bit colour": 1, "16-bit grey": 1}
    assert len(found.problems) == 5
    assert "<i>" not in (tmp_path / "out/report.html").read_text().split("<main>")[1]
    with (tmp_path / "out/problems.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 9
    assert {row["Class"] for row in rows} == {"", "a", "'=b<i>"}


def test_two_folders_are_checked_against_each_other(clean):
    shutil.copy(clean / "train/a/1.png", clean / "test/a/leak.png")
    (only,) = audit(clean / "train", test=clean / "test").duplicates
    assert only.across_splits


def test_a_class_with_only_broken_or_test_images_is_named(clean):
    for name in ("train/gone/0.png", "test/new/0.png"):
        (clean / name).parent.mkdir()
        textures(1, seed=2)[0].save(clean / name)
    (clean / "train/gone/0.png").write_bytes(b"")
    assert audit(clean).problems[-1] == "2 class(es) have no image to train on: gone, new"


@pytest.mark.parametrize("clue", [None, "size or bit depth", "the background"])
def test_a_shortcut_is_reported_only_where_there_is_one(clue):
    random, labels = np.random.default_rng(0), np.arange(120) % 3
    extra = labels if clue == "size or bit depth" else random.integers(0, 3, 120)
    images = [random.random((30 + k, 30)) for k in extra]
    for image, label in zip(images, labels, strict=True):
        image -= image.mean()
        image[12:18, 12:18] += label
        image += label * (clue == "the background")
    controls = audit(Dataset.from_arrays(images, labels), check_labels=False).controls
    assert [own.clue for own in controls if own.gives_away] == [clue] * bool(clue)
    assert len(controls) == 2


@pytest.mark.parametrize("labels", [["a"], ["a", "a"], ["a", "b"], ["a", "b", "b"]])
def test_tiny_sets_are_counted(labels):
    found = audit(Dataset.from_arrays(patterns(3, 1, seed=0)[0][: len(labels)], labels))
    assert [own.n_images for own in found.classes] == [*map(labels.count, sorted(set(labels)))]


def test_vectors_are_checked_for_blanks_and_exact_copies():
    rows = np.random.default_rng(0).random((10, 50))
    rows[3], rows[7] = 0, rows[0]
    found = audit(Dataset.from_arrays(rows, np.arange(10) % 2))
    assert (found.blank, found.controls) == ([3], [])
    assert [(own.members, own.across_labels) for own in found.duplicates] == [([0, 7], True)]


def test_mstar_is_given_away_by_size_and_background(data_dir):
    found = audit(data_dir / "mstar", protocol="mstar-paper", check_labels=False)
    assert sum(own.splits["train"] for own in found.classes) == 2747
    assert [own.gives_away for own in found.controls] == [True, True]
    assert len(found.problems) == 2
