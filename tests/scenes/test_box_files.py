import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

from sparsight.datasets import load_boxes
from sparsight.datasets.boxes import has_boxes
from sparsight.evaluation import split_scenes

BOXES, LABELS = [[10, 20, 50, 40], [100, 0, 200, 100]], ["ship", "bateau à voile"]


def write(path, text=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    if text is None:
        Image.new("L", (200, 100)).save(path)
    else:
        path.write_text(text, encoding="utf-8")


def voc_text(boxes=BOXES, labels=LABELS, extra=""):
    sides = "<xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax>"
    objects = (
        f"<object><name>{label}</name>{extra}<bndbox>{sides.format(*box)}</bndbox></object>"
        for box, label in zip(boxes, labels, strict=True)
    )
    return f"<annotation><filename>renamed.jpg</filename>{''.join(objects)}</annotation>"


def voc(root):
    for name, text in (("a", voc_text()), ("b", voc_text([], []))):
        write(root / f"JPEGImages/{name}.jpg")
        write(root / f"SegmentationClass/{name}.png")
        write(root / f"Annotations/{name}.xml", text)


def coco(root):
    document = {
        "images": [{"id": 7, "file_name": "a.jpg"}, {"id": 3, "file_name": "b.jpg"}],
        "categories": [{"id": 5, "name": LABELS[1]}, {"id": 1, "name": LABELS[0]}],
        "annotations": [
            {"image_id": 7, "category_id": 1, "bbox": [10, 20, 40, 20]},
            {"image_id": 7, "category_id": 5, "bbox": [100, 0, 100, 100], "iscrowd": 0},
            {"image_id": 3, "category_id": 1, "bbox": [0, 0, 9, 9], "iscrowd": 1},
        ],
    }
    for name in "ab":
        write(root / f"images/{name}.jpg")
    write(root / "annotations/instances.json", json.dumps(document))


def yolo(root):
    for name, text in (("a", "0 0.15 0.3 0.2 0.2\n1 0.5 0 1 0 1 1 0.5 1\n"), ("b", "")):
        write(root / f"images/{name}.png")
        write(root / f"labels/{name}.txt", text)
    write(root / "data.yaml", f"nc: 2\nnames:\n  0: {LABELS[0]}\n  1: {LABELS[1]}\n")
    write(root / "README.txt", "12 scenes of ships")


def table(root):
    for name in "ab":
        write(root / f"{name}.png")
    rows = "a.png;200;ship;10;20;50,0;40", f"a.png;200;{LABELS[1]};100;0;200;100", "b.png;200;;;;;"
    write(
        root / "boxes.csv",
        "\r\n".join(["\ufeffFile name;width;Class;X min;Y min;X max;Y max", *rows]),
    )


@pytest.mark.parametrize("export", [voc, coco, yolo, table])
def test_every_format_gives_the_same_scenes(tmp_path, export):
    export(tmp_path)
    assert has_boxes(tmp_path)
    first, second = load_boxes(tmp_path)
    assert (first.source.stem, second.source.stem) == ("a", "b")
    assert_allclose(first.boxes, BOXES)
    assert first.labels.tolist() == LABELS
    assert len(second.boxes) == 0


def test_detections_beside_the_true_boxes_are_not_learnt(tmp_path):
    table(tmp_path)
    write(tmp_path / "found.csv", "path,xmin,ymin,xmax,ymax,label,score\nb.png,1,1,9,9,ship,0.6\n")
    assert [len(scene.boxes) for scene in load_boxes(tmp_path)] == [2, 0]
    assert [len(scene.boxes) for scene in load_boxes(tmp_path / "found.csv")] == [1]


def test_a_coco_file_finds_the_images_beside_its_folder(tmp_path):
    coco(tmp_path)
    first, second = load_boxes(tmp_path / "annotations/instances.json")
    assert first.source.samefile(tmp_path / "images/a.jpg")
    assert_allclose(second.ignored, [[0, 0, 9, 9]])


def test_scenes_of_one_name_keep_to_their_own_split(tmp_path):
    for number, split in enumerate(("train", "valid")):
        write(tmp_path / split / "images/1.png")
        write(tmp_path / split / "labels/1.txt", f"{number} 0.5 0.5 0.1 0.1")
    assert has_boxes(tmp_path)
    (train,), (test,) = split_scenes(load_boxes(tmp_path))
    assert (train.source.parts[-3], train.labels[0], test.labels[0]) == ("train", "0", "1")


def test_class_folders_with_notes_stay_class_folders(tmp_path):
    for label in ("cat", "dog"):
        write(tmp_path / label / f"{label}.png")
        write(tmp_path / label / f"{label}.xml", "<annotation> cut short")
    assert not has_boxes(tmp_path)


def test_difficult_boxes_are_ignored_and_flat_ones_left_out(tmp_path):
    write(tmp_path / "a.png")
    write(tmp_path / "a.xml", voc_text([BOXES[0], [5, 5, 5, 5]], extra="<difficult>1</difficult>"))
    with pytest.warns(UserWarning, match=r"left out 1 box\(es\) with no area: a.png"):
        (scene,) = load_boxes(tmp_path)
    assert scene.boxes.size == 0
    assert np.array_equal(scene.ignored, BOXES[:1])


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.xml", "<annotation><object>", "a.xml is damaged"),
        ("a.xml", voc_text([["ten", 1, 2, 3]], ["x"]), "a box that is not four numbers"),
        ("c.xml", voc_text(), "c.xml, which is not under"),
        ("a.txt", "0 50 50 20 20", "line 1 is not a class and shares"),
        ("a.json", '{"categories": [], "file_name": 0, "bbox": 0}', "lacks 'annotations'"),
        ("a.csv", "path,xmin,ymin,xmax,ymax\na.png,1,2,3,4", "needs the columns"),
        ("a.csv", "path,label,xmin,ymin,xmax,ymax\na.png,x,1,2,3,4\n,,1,2,3,4", "names no image"),
        ("notes.txt", "nothing", "holds no boxes"),
    ],
)
def test_a_bad_file_is_named(tmp_path, name, text, message):
    write(tmp_path / "a.png")
    write(tmp_path / name, text)
    with pytest.raises(ValueError, match=message):
        load_boxes(tmp_path)
