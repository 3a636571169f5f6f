from collections import Counter
from pathlib import Path

import pytest

from sparsight.datasets import (
    PROTOCOLS,
    Entry,
    scan,
    split_by_folders,
    split_by_protocol,
    split_by_shots,
)

# Chips at 17 and 15 degrees in the first paper's experiment.
PAPER = {
    "BMP2": (233, 587),
    "BTR70": (233, 196),
    "T72": (232, 582),
    "BTR60": (256, 195),
    "2S1": (299, 274),
    "BRDM2": (298, 274),
    "D7": (299, 274),
    "T62": (299, 273),
    "ZIL131": (299, 274),
    "ZSU234": (299, 274),
}


def counts(entries):
    return Counter(entry.label for entry in entries)


def serials(entries, label):
    return {entry.metadata["serial"] for entry in entries if entry.label == label}


@pytest.fixture(scope="module")
def discs(data_dir):
    return scan(data_dir / "mstar")


@pytest.mark.parametrize(
    ("name", "sizes", "angle", "t72"),
    [
        ("mstar-paper", (2747, 3203), 15, "132 812 S7"),
        ("mstar-soc", (2747, 2425), 15, "132"),
        ("mstar-depression", (1128, 1151), 30, "A64"),
        ("mstar-variants", (996, 2189), 15, "A04 A05 A07 A10 A32 A62 A63 A64"),
    ],
)
def test_mstar_protocols_on_the_discs(discs, name, sizes, angle, t72):
    spare = Entry(Path("spare"), "T72", {"target": "T72", "serial": "812", "depression": 17})
    split = PROTOCOLS[name]([*discs, spare], 0)
    assert (len(split.train), len(split.test)) == sizes
    assert all("17_DEG" in entry.path.parts for entry in split.train)
    assert all(f"{angle}_DEG" in entry.path.parts for entry in split.test)
    assert serials(split.test, "T72") == set(t72.split())


def test_paper_and_soc_train_on_different_vehicles(discs):
    assert serials(PROTOCOLS["mstar-paper"](discs, 0).train, "BMP2") == {"C21"}
    assert serials(PROTOCOLS["mstar-soc"](discs, 0).train, "BMP2") == {"9563"}


def test_missing_chips_are_named(data_dir, discs):
    with pytest.raises(ValueError, match=r"train at 17 degrees, 2S1 0/299, BMP2 C21 4/233"):
        split_by_protocol(data_dir / "mstar-raw", "mstar-paper")
    lost = next(entry for entry in discs if entry.metadata.get("serial") == "S7")
    with pytest.raises(
        ValueError, match=r"needed\) to test at 15 degrees, T72 S7 190/191; .*:partial"
    ):
        PROTOCOLS["mstar-paper"]([entry for entry in discs if entry is not lost], 0)


def test_copy_in_class_folders_serves_the_protocol_whose_counts_it_has(tree):
    root = tree(
        *(
            f"{side}/{target.lower()}/hb{number:05}.jpeg"
            for target, sizes in PAPER.items()
            for side, size in zip(["train", "test"], sizes, strict=True)
            for number in range(size)
        )
    )
    split = split_by_protocol(root, "mstar-paper")
    train, test = counts(split.train), counts(split.test)
    assert {target: (train[target], test[target]) for target in test} == PAPER
    with pytest.raises(ValueError, match=r"BMP2 9563 587/195 \(no folder gives their serials\)"):
        split_by_protocol(root, "mstar-soc")


def test_yale_b_draws_sixteen_a_person(data_dir):
    first, again, other = (
        split_by_protocol(data_dir / "CroppedYale", "yale-b", s) for s in (0, 0, 1)
    )
    assert list(counts(first.train).values()) == [16] * 38
    assert len({entry.path for entry in first.train + first.test}) == 2414
    assert first == again != other


def test_ar_sets_one_sitting_against_the_other(tree):
    people = ["M-001", "m-002", "W-001"]
    root = tree(*(f"{person}-{shot:02}.bmp" for person in people for shot in range(1, 27)))
    split = split_by_protocol(root, "ar")
    assert counts(split.train) == counts(split.test) == {"M-001": 13, "M-002": 13, "W-001": 13}
    assert {int(entry.path.stem[-2:]) for entry in split.train} == set(range(1, 14))
    occlusions = [entry.metadata["occlusion"] for entry in split.test[:13]]
    assert occlusions == [None] * 7 + ["sunglasses"] * 3 + ["scarf"] * 3
    assert split_by_protocol(root, "ar", seed=1).train == split.test
    (root / "W-001-20.bmp").unlink()
    with pytest.raises(ValueError, match="W-001-20 is missing"):
        split_by_protocol(root, "ar")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("mstar-soc", "no MSTAR chips"),
        ("yale-b", "0 faces of 0 people"),
        ("ar", "no files named like"),
        ("mnist", "choose from mstar-paper"),
    ],
)
def test_protocol_on_other_data_is_refused(tree, name, message):
    with pytest.raises(ValueError, match=message):
        split_by_protocol(tree("a/1.png", "b/1.png"), name)


def test_shots_are_drawn_from_each_class(tree):
    entries = scan(tree(*(f"{label}/{i}.png" for label, n in ["a9", "b6"] for i in range(int(n)))))
    few, more = split_by_shots(entries, 2, seed=3), split_by_shots(entries, 4, seed=3)
    assert (counts(few.train), counts(few.test)) == ({"a": 2, "b": 2}, {"a": 7, "b": 4})
    assert all(entry in more.train and entry not in few.test for entry in few.train)
    assert counts(split_by_shots(entries, None).train) == {"a": 5, "b": 3}
    with pytest.raises(ValueError, match="class 'b' has only 6"):
        split_by_shots(entries, 7)


def test_validation_is_tested_only_without_a_test_folder(tree):
    assert counts(split_by_folders(scan(tree("train/a/1.png", "val/b/1.png"))).test) == {"b": 1}
    assert counts(split_by_folders(scan(tree("test/c/1.png"))).test) == {"c": 1}


def test_a_copy_that_lacks_a_chip_can_be_used_knowingly(tree):
    root = tree(*(f"{side}/{name}/1.png" for side in ("train", "test") for name in ("T62", "D7")))
    with pytest.raises(ValueError, match=r"mstar-soc:partial, or leave out --protocol"):
        split_by_protocol(root, "mstar-soc")
    with pytest.warns(UserWarning, match="T62 1/299"):
        split = split_by_protocol(root, "mstar-soc:partial")
    assert [chip.label for chip in split.test] == ["D7", "T62"]
