import shutil
from collections import Counter

import numpy as np
import pytest

from reference.files import raw_chip
from sparsight.datasets import choose_training, load, scan


def listing(root):
    return [(entry.label, entry.metadata.get("split")) for entry in scan(root)]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (["a/1.png", "b/2.PNG", "b/more/3.png"], [("a", None), ("b", None), ("b", None)]),
        (["only/1.png"], [("only", None)]),
        (["unzipped/set/a/1.png", "unzipped/set/b/1.png"], [("a", None), ("b", None)]),
        (["Test/a/1.png", "Train/a/1.png"], [("a", "test"), ("a", "train")]),
        (["set/train/a/1.png", "set/val/b/1.png"], [("a", "train"), ("b", "validation")]),
        (["a/test/1.png", "b/train/1.png"], [("a", "test"), ("b", "train")]),
        (["bus/1.png", "train/1.png"], [("bus", None), ("train", None)]),
        (["test/train/1.png", "train/train/1.png"], [("train", "test"), ("train", "train")]),
        (["15_deg/1.png", "30_deg/1.png"], [("15_deg", None), ("30_deg", None)]),
        (["007/1.png", "cafe\u0301 noir/1.png"], [("007", None), ("caf\u00e9 noir", None)]),
        (["test/BRDM_2/1.png", "train/t72/1.png"], [("BRDM_2", "test"), ("t72", "train")]),
        (["17_DEG/COL2/SCENE1/BRDM_2/1.png", "17_DEG/van/1.png"], [("BRDM2", None), ("van", None)]),
        (["T72/17_DEG/1.png", "van/17_DEG/1.png"], [("T72", None), ("van", None)]),
        (["set_train/a/1.png", "set_val/a/1.png"], [("a", "train"), ("a", "validation")]),
        (["train/images/a/1.png", "train/images/b/1.png"], [("a", None), ("b", None)]),
        (
            ["test/x/a/1.png", "train/x/a/1.png", "train/x/b/1.png"],
            [("a", "test"), ("a", "train"), ("b", "train")],
        ),
        (
            ["test/a/day/1.png", "train/a/1.png", "train/b/1.png"],
            [("a", "test"), ("a", "train"), ("b", "train")],
        ),
        (["bus/test/1.png", "train/train/1.png"], [("bus", "test"), ("train", "train")]),
        (["test/cat/1.png", "train/Cat/1.png"], [("Cat", "test"), ("Cat", "train")]),
        (["test/e\u0301/1.png", "train/\u00e9/1.png"], [("\u00e9", "test"), ("\u00e9", "train")]),
        (["Ил 76/x y.JPEG", "猫/一.Tif"], [("Ил 76", None), ("猫", None)]),
        (["a/1.npy", "a/1.png", "b/1.npy"], [("a", None), ("b", None)]),
        (
            [f"{c}/clip {n}/1.png" for c in "ab" for n in "12"],
            [("a", None)] * 2 + [("b", None)] * 2,
        ),
        (["dev/a/1.png", "train/a/1.png"], [("a", "validation"), ("a", "train")]),
        (["eval/a/1.png", "train/a/1.png"], [("a", "validation"), ("a", "train")]),
        (["test/BRDM2/1.png", "train/brdm_2/1.png"], [("brdm_2", "test"), ("brdm_2", "train")]),
        (["test/-1/1.png", "train/1/1.png"], [("-1", "test"), ("1", "train")]),
        (["a/1", "a/1.png.bak", "b/2.tif", "b/2.tif.ovr"], [("a", None), ("a", None), ("b", None)]),
        (["AR/M-001-01.bmp", "AR/w-001-14.pgm"], [("M-001", None), ("W-001", None)]),
    ],
)
def test_layouts(tree, files, expected):
    assert listing(tree(*files)) == expected


def test_strays_are_passed_over(tree):
    tree("a/1.png", "b/1.png")
    strays = ["README.md", "a/Thumbs.db", "a/.DS_Store", "a/._1.png", "b/notes", "__MACOSX/a/1.png"]
    root = tree(*strays, "b/.ipynb_checkpoints/1.png", "empty/LICENSE", content=b"junk")
    data = load(root)
    assert data.labels.tolist() == ["a", "b"]
    assert data.paths == [root / "a/1.png", root / "b/1.png"]
    assert data.images.shape == (2, 1, 1)


@pytest.mark.parametrize("loose", ["preview.png", "test/1.png", "figures/1.png", "old/a/1.png"])
def test_image_in_no_class_draws_a_warning(tree, loose):
    root = tree("train/a/1.png", "train/b/1.png", "val/b/1.png", loose)
    with pytest.warns(UserWarning, match=loose):
        assert [entry.label for entry in scan(root)] == ["a", "b", "b"]


def test_a_picture_in_an_enclosing_folder_does_not_make_it_a_class(tree):
    with pytest.warns(UserWarning, match="cover.png"):
        found = listing(tree("set/cover.png", "set/images/a/1.png", "set/images/b/1.png"))
    assert found == [("a", None), ("b", None)]


def test_train_that_may_be_a_class_or_a_split_says_what_to_pass(tree):
    root = tree("bus/day/1.png", "train/day/1.png", "train/night/1.png")
    with pytest.raises(ValueError, match=r"split or a class like bus/.*--pattern"):
        scan(root)
    assert [entry.label for entry in scan(root, pattern="{label}/*/*")] == ["bus", "train", "train"]


def test_a_figure_beside_the_classes_folder_does_not_make_them_one_class(tree):
    root = tree("docs/figure.png", *(f"images/{name}/{i}.png" for name in "ab" for i in range(9)))
    with pytest.raises(ValueError, match=r"images/ has nearly all.* a, b; .*--labels-from folders"):
        scan(root)
    assert {entry.label for entry in scan(root, labels_from="folders")} == {"docs", "images"}


def test_training_leaves_out_the_other_splits(tree):
    root = tree("train/a/1.png", "test/a/2.png", "val/a/3.png")
    assert [entry.path.name for entry in choose_training(root)] == ["1.png"]
    assert [entry.path.name for entry in choose_training(root / "test")] == ["2.png"]


@pytest.mark.parametrize("shape", [(4, 5), (7,)])
def test_class_folders_of_numpy_files(tmp_path, shape):
    samples = np.random.default_rng(0).normal(size=(4, *shape, 2)) @ [1, 1j]
    for i, sample in enumerate(samples):
        (tmp_path / "ab"[i // 2]).mkdir(exist_ok=True)
        np.save(tmp_path / "ab"[i // 2] / f"target_{i}.npy", sample)
    (tmp_path / "a/broken_0.npy").write_bytes(b"junk")
    with pytest.raises(ValueError, match="broken_0"):
        load(tmp_path)
    with pytest.warns(UserWarning, match="broken_0"):
        data = load(tmp_path, skip_broken=True)
    assert data.labels.tolist() == ["a", "a", "b", "b"]
    np.testing.assert_allclose(data.images, np.abs(samples))


def test_links_that_would_lose_or_double_a_class_are_refused(tree):
    root = tree("a/1.png", "b/1.png")
    (root / "a/self").symlink_to(".")
    (root / "a/up").symlink_to(root.parent)
    (root / "b/2.png").symlink_to(root / "b/1.png")
    assert [entry.label for entry in scan(root)] == ["a", "b", "b"]
    (root / "c").symlink_to("a")
    with pytest.raises(ValueError, match="two classes"):
        scan(root)
    (root / "c").unlink()
    (root / "c").symlink_to("unmounted")
    with pytest.raises(FileNotFoundError, match="link to unmounted"):
        scan(root)


@pytest.mark.parametrize(
    ("pattern", "files", "expected"),
    [
        ("{label}_#", ["big_cat_01.png", "dog_2.PNG"], ["big_cat", "dog"]),
        ("{label}#", ["cat10.png", "e\u03012.png"], ["cat", "\u00e9"]),
        ("{label} (#).png", ["T-72 (1).png", "a+b (2).PNG"], ["T-72", "a+b"]),
        ("s??_{label}", ["s01_007.png", "s02_NA.png"], ["007", "NA"]),
        ("{label}/*", ["air/jet/1.png", "sea/tug/1.png"], ["jet", "tug"]),
    ],
)
def test_labels_from_a_pattern(tree, pattern, files, expected):
    assert load(tree(*files), pattern=pattern).labels.tolist() == expected


def test_a_pattern_gives_metadata_and_names_what_it_misses(tree):
    root = tree("test/cat-17.png", "train/cat-15.png", "train/cover.png")
    with pytest.warns(UserWarning, match="cover.png"):
        data = load(root, pattern="{label}-{angle}")
    assert data.metadata == [{"split": "test", "angle": "17"}, {"split": "train", "angle": "15"}]


@pytest.mark.parametrize(
    ("pattern", "message"),
    [("{label}_*", "could be 'big' or 'big_cat'"), ("*_#", "must hold"), ("{label}-#", "no image")],
)
def test_a_pattern_that_settles_nothing_is_refused(tree, pattern, message):
    with pytest.raises(ValueError, match=message):
        scan(tree("big_cat_01.png"), pattern=pattern)


def test_links_are_followed_but_not_in_circles(tree):
    root = tree("data/a/1.png", "elsewhere/2.png")
    (root / "data/b").symlink_to(root / "elsewhere")
    (root / "data/a/loop").symlink_to(root / "data")
    assert listing(root / "data") == [("a", None), ("b", None)]


@pytest.mark.parametrize(
    ("name", "error", "message"),
    [
        ("nowhere", FileNotFoundError, "no folder"),
        ("flat/1.png", NotADirectoryError, "is a file"),
        ("flat", ValueError, "in no class folder"),
        ("notes", ValueError, "no images"),
    ],
)
def test_folder_without_classes_is_explained(tree, name, error, message):
    tree("notes/a.txt", content=b"Python 3")  # It begins as a PGM file may.
    with pytest.raises(error, match=message):
        load(tree("flat/1.png") / name)


def test_target_under_two_discs_is_merged(tree):
    root = tree(
        "CD1/15_DEG/COL2/SCENE1/A64/HB14931.024.jpeg",
        "CD2/15_DEG/COL2/SCENE3/A64/HB14931.024.jpeg",
        "CD3/TARGETS/TEST/15_DEG/T72/SN_132/HB14931.024.jpeg",
    )
    data = load(root)
    assert data.labels.tolist() == ["T72"] * 3
    assert data.metadata[1] == {"target": "T72", "serial": "A64", "depression": 15, "scene": 3}
    assert listing(root / "CD1/15_DEG/COL2") == [("T72", None)]


def test_preview_beside_a_raw_chip_is_not_a_second_chip(tree):
    tree("17_DEG/2S1/HB19377.000", content=raw_chip(np.ones((2, 2))))
    root = tree("17_DEG/2S1/HB19377.JPG", "17_DEG/2S1/HB19378.JPG")
    assert [entry.path.name for entry in scan(root)] == ["HB19377.000", "HB19378.JPG"]


def test_raw_chips_in_a_flat_folder_are_labelled_by_header(tree):
    for name, kind in [("a", "zsu23-4_gun"), ("b.raw", "slicey")]:
        root = tree(name, content=raw_chip(np.ones((2, 2)), TargetType=kind, TargetAz=""))
    assert load(root).labels.tolist() == ["ZSU234", "SLICY"]


def test_raw_disc(data_dir, tmp_path):
    data = load(data_dir / "mstar-raw")
    assert Counter(data.labels) == {"BMP2": 24, "BTR70": 8, "T72": 24, "SLICY": 8}
    for path, metadata in zip(data.paths, data.metadata, strict=True):
        assert f"{metadata['depression']}_DEG" in path.parts
        assert 0 <= metadata["azimuth"] < 360
    shutil.copy(data.paths[-1], tmp_path)
    assert load(tmp_path).metadata[0]["serial"] == data.paths[-1].parent.name.removeprefix("SN_")


@pytest.mark.parametrize(
    ("name", "n_images", "n_classes"),
    [("mstar", 11_752, 11), ("orl", 400, 40), ("overhead", 525, 21)],
)
def test_real_sets_have_their_counts(data_dir, name, n_images, n_classes):
    data = load(data_dir / name)
    assert (len(data.images), len(set(data.labels))) == (n_images, n_classes)


def test_yale_b_leaves_out_its_bad_and_ambient_files(data_dir):
    data = load(data_dir / "CroppedYale")
    assert data.images.shape == (2414, 192, 168)
    assert len(set(data.labels)) == 38
    assert not any(path.suffix == ".bad" or "Ambient" in path.name for path in data.paths)


@pytest.mark.parametrize("above", ["", "train/"])
def test_folders_with_the_same_subfolders_may_be_domains(tree, above):
    root = tree(*(f"{above}{top}/{name}/1.png" for top in ("real", "synth") for name in "ab"))
    with pytest.raises(ValueError, match=r"same subfolders, a, b.*'\{label\}/\*'"):
        scan(root)
    assert [entry.label for entry in scan(root, pattern="{label}/*")] == list("abab")
    assert {entry.label for entry in scan(root, labels_from="folders")} == {"real", "synth"}


@pytest.mark.parametrize(
    ("files", "pattern"),
    [
        ([f"pets/{name}.{i}.jpg" for name in ("cat", "dog") for i in (1, 2)], "{label}.#"),
        ([f"pets/{name} ({i}).jpg" for name in ("cat", "dog") for i in (1, 2)], "{label} (#)"),
        (["pets/1_cat.jpg", "pets/2_cat.jpg", "pets/3_dog.jpg", "pets/4_dog.jpg"], "#_{label}"),
        (["JPEGImages/1.jpg", "SegmentationClass/1.png"], None),
        (["train/images/1.jpg", "valid/images/2.jpg"], None),
        (["extra/1.jpg", "test/1.jpg", "train/1.jpg"], None),
    ],
)
def test_a_container_is_no_class(tree, files, pattern):
    with pytest.raises(ValueError, match=r"--pattern.*VOC.*--labels-from folders") as caught:
        scan(root := tree(*files))
    if pattern:
        assert repr(pattern) in str(caught.value)
        assert [entry.label for entry in scan(root, pattern=pattern)] == ["cat"] * 2 + ["dog"] * 2


def test_an_image_that_cannot_be_read_is_not_passed_over_in_silence(tree):
    root = tree("a/1.jpg", "a/1.NEF", "b/2.jpg", "b/3.NEF")
    (root / "b/loop.png").symlink_to("loop.png")
    with pytest.warns(UserWarning, match="left out") as caught:
        assert len(load(root, skip_broken=True)) == 2
    assert [str(own.message).rpartition("/")[2] for own in caught] == ["3.NEF", "loop.png"]


def test_a_lone_class_of_numbered_files_is_a_class(tree):
    entries = scan(tree(*(f"ship/{number}.pgm" for number in range(40))))
    assert {entry.label for entry in entries} == {"ship"}
