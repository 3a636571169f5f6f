import csv
from pathlib import Path

import pytest

from sparsight.datasets import scan
from sparsight.review.manifest import Answer, Manifest
from sparsight.review.pool import Item

pytestmark = pytest.mark.filterwarnings("ignore:left out")


def items(pile):
    return [Item(str(file)) for file in sorted(pile.iterdir())]


def test_odd_names_come_back_as_they_were_and_are_no_formulas(pile):
    labels = ["=1+1", "-ve", "-1", 'a,"b"; c', "猫", "@x"]
    files = [
        Path(name).absolute()
        for name in ("=a.png", "+.png", " b.png", "c,\n'.png", "é.png", "'-.png")
    ]
    manifest = Manifest(Path("answers.csv"))
    for item, file, label in zip(items(pile), files, labels, strict=False):
        manifest.add({Item(str(Path(item.path).rename(file))): Answer("labelled", label)})
    assert Manifest(Path("answers.csv")).answers == manifest.answers
    assert [entry.path.absolute() for entry in scan("answers.csv")] == files
    with Path("answers.csv").open(encoding="utf-8", newline="") as table:
        assert [c for row in csv.reader(table) for c in row if c.startswith(tuple("=+-@"))] == [
            "-1"
        ]


def test_one_that_a_spreadsheet_saved_is_resumed_with_its_edits(pile):
    rows = ["Status;Label;Path;note", "labelled;a;pile\\c0-0.png;x,y", "skipped;b;pile/c0-12.png;"]
    Path("answers.csv").write_bytes(
        "\r\n".join([*rows, "Background;;pile/c0-15.png;"]).encode("utf-8-sig")
    )
    manifest = Manifest(Path("answers.csv"))
    for item in items(pile)[3:5]:
        manifest.add({item: Answer("skipped")})
    assert Path("answers.csv").read_text().splitlines() == [
        "path,label,status,note",
        'pile/c0-0.png,a,labelled,"x,y"',
        "pile/c0-12.png,b,labelled,",
        "pile/c0-15.png,,background,",
        "pile/c0-18.png,,skipped,",
        "pile/c0-21.png,,skipped,",
    ]


def test_one_whose_answers_were_all_undone_is_resumed(pile):
    manifest = Manifest(Path("answers.csv"))
    manifest.add({items(pile)[0]: Answer("skipped")})
    manifest.withdraw(items(pile))
    assert Manifest(Path("answers.csv")).answers == {}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("path,label\npile/c0-0.png,a", "not a review's manifest"),
        ("the status of my own work", "lists no image files"),
        ("path,label,status\npile/c0-0.png,,backgruond", "line 2: the status 'backgruond'"),
        ("path,label,status\npile/c0-0.png,a,\npile/c0-0.png,b,", "line 3 contradicts"),
    ],
)
def test_another_file_is_refused(pile, text, message):
    Path("answers.csv").write_text(text)
    with pytest.raises(ValueError, match=message):
        Manifest(Path("answers.csv"))


def test_two_reviews_do_not_write_over_each_other(pile):
    first, second = (Manifest(Path("answers.csv")) for _ in range(2))
    first.add({items(pile)[0]: Answer("skipped")})
    with pytest.raises(OSError, match="another program has changed"):
        second.add({items(pile)[1]: Answer("skipped")})
    assert (Manifest(Path("answers.csv")).answers, second.answers) == (first.answers, {})
