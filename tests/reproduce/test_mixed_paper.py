import csv
import json
import sys
from contextlib import contextmanager

import numpy as np
import pytest
from PIL import Image

from sparsight import Recognizer
from sparsight.cli import main
from sparsight.datasets import Dataset
from sparsight.reproduce import m_jsr, mixed
from sparsight.reproduce.mixed_splits import choose_study


@pytest.fixture(autouse=True)
def two_splits(monkeypatch):
    monkeypatch.setattr(mixed, "_SPLITS", 2)


def command(*arguments):
    with pytest.raises(SystemExit) as stop:
        main(["reproduce", "m-jsr", *map(str, arguments)])
    return stop.value.code


def add_noise(paths, spread):
    random = np.random.default_rng(0)
    for path in paths:
        pixels = np.asarray(Image.open(path)) + np.kron(
            random.normal(0, spread, (8, 8)), np.ones((5, 5))
        )
        Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(path)


def test_shared_features_give_what_the_recipes_do(write_set, vgg19_file):
    data = write_set(8, 9)
    add_noise(sorted(data.rglob("*.png")), 60)
    result = m_jsr(data, weights=vgg19_file, quick=True)
    study = choose_study(data, None, [0]).thinned(3)
    train, test = (Dataset.read(study.entries[i] for i in side) for side in study.splits[0])
    network = {"weights": vgg19_file, "block": 1}
    for name, options in (("M-JSR", network), ("D-AJSR", network), ("AJSR", {})):
        model = Recognizer(name.lower(), dimensions=25, **options).fit(train.images, train.labels)
        expected = 100 * model.score(test.images, test.labels)
        assert 0 < expected < 100
        assert result["table-3"].ours[name][0] == pytest.approx(expected, abs=1e-3)
    assert "vgg19 from a file" in result.headline
    assert "not the paper's data" in result.lead
    assert [item.name for item in result] == ["table-3", "table-4", "table-7", "table-8"]


def test_no_fitted_step_sees_the_test_images(write_set, vgg19_file, fitted):
    data = write_set(3, 8)
    first = m_jsr(data, weights=vgg19_file, quick=True)
    calls = fitted.copy()
    fitted.clear()
    study = choose_study(data, None, [0])
    add_noise([study.entries[i].path for i in study.splits[0][1]], 1000)
    assert m_jsr(data, weights=vgg19_file, quick=True).accuracy < first.accuracy
    assert fitted == calls
    assert {*dict(calls)} == {"PCA", "SRC", "ExtendedSRC", "LR", "DLRR", "SDD", "JointSRC"}


def test_shuffled_labels_fall_to_chance(write_set):
    places = np.random.default_rng(0).permutation(100).reshape(5, 20)
    shuffled = write_set(5, 20, lambda k, i: f"c{places[k, i] % 5}/{k}-{i}.png", "shuffled")
    for data, low, high in ((write_set(5, 20), 95, 100), (shuffled, 0, 35)):
        rows = m_jsr(data, backbone=None)["table-3"].ours
        assert all(low <= np.mean(row) <= high for row in rows.values())


def test_ar_sets_one_sitting_against_the_other(write_set):
    data = write_set(3, 26, lambda k, i: f"{'MWW'[k]}-00{k + 1}-{i + 1:02}.bmp")
    study = choose_study(data, None, range(10))
    sittings = [
        [{study.entries[i].metadata["sitting"] for i in side} for side in split]
        for split in study.splits
    ]
    assert sittings == [[{1}, {2}], [{2}, {1}]]
    table = m_jsr(data, backbone=None)["table-1"]
    assert table.ours["SRC"][-1] > 90
    assert table.paper["SRC"][-1] == 90.29
    assert table.paper_data == "AR (100 people)"


def test_yale_b_has_different_splits_of_sixteen_a_person(data_dir):
    study = choose_study(data_dir / "CroppedYale", None, range(10))
    assert study.same_data
    assert len({tuple(train) for train, _ in study.splits}) == 10
    for train, test in study.splits:
        assert (len(train), len(test), len({*train, *test})) == (608, 1806, 2414)


def test_an_interrupted_run_resumes(write_set, tmp_path, fitted):
    @contextmanager
    def stopping(stage, total):
        def advance(count):
            if stage == "Methods" and "LR" in dict(fitted):
                raise KeyboardInterrupt

        yield advance

    data, options = write_set(3, 6), {"backbone": None, "quick": True}
    with pytest.raises(KeyboardInterrupt):
        m_jsr(data, cache=tmp_path / "cache", progress=stopping, **options)
    fitted.clear()
    resumed = m_jsr(data, cache=tmp_path / "cache", **options)
    assert {"LR", "DLRR"} & {*dict(fitted)} == {"DLRR"}
    assert resumed.to_dict()["tables"] == m_jsr(data, **options).to_dict()["tables"]

    add_noise(data.rglob("*.png"), 1000)
    changed = m_jsr(data, cache=tmp_path / "cache", **options)
    assert changed.accuracy < resumed.accuracy


def test_command_gives_the_same_results_for_a_seed(write_set, tmp_path, capsys):
    data = write_set(3, 6)
    add_noise(sorted(data.rglob("*.png")), 200)

    def untimed(name, seed):
        assert command(data, "--no-deep", "--seed", seed, "--out", tmp_path / name) == 0
        return json.loads((tmp_path / name / "results.json").read_text()) | {"seconds": None}

    first = untimed("a", 1)
    out, err = capsys.readouterr()
    assert "AJSR with no network" in out
    assert "Methods: 0 of 12" in err
    assert first == untimed("b", 1)
    assert first["tables"] != untimed("c", 2)["tables"]


def test_hostile_names_stay_text(write_set, tmp_path, monkeypatch):
    names = ["<script>x", "=1+1", r"\input{x}"]
    write_set(3, 4, lambda k, i: f"{names[k]}/={i}.png", "=<script>")
    monkeypatch.chdir(tmp_path)
    assert command("=<script>", "--no-deep", "--quick", "--out", "out") == 0
    page = (tmp_path / "out/report.html").read_text()
    assert "=&lt;script&gt;" in page
    assert "<script" not in page
    for table in tmp_path.glob("out/tables/*.csv"):
        rows = csv.reader(table.read_text().splitlines())
        assert not any(cell.startswith("=") for row in rows for cell in row)


def test_without_torch_the_error_names_the_ways_out(write_set, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.delitem(sys.modules, "sparsight.backbones.loading", raising=False)
    with pytest.raises(ImportError, match=r"sparsight\[deep\].*--no-deep"):
        m_jsr(write_set(2, 2))


def test_without_the_hub_no_other_weights_are_used(write_set, monkeypatch):
    def refuse(*arguments, **options):
        raise ConnectionError

    hub = pytest.importorskip("sparsight.backbones.hub", exc_type=ImportError)
    monkeypatch.setattr(hub, "hf_hub_download", refuse)
    with pytest.raises(OSError, match=r"vgg19 could not be downloaded.*vgg16.*--no-deep"):
        m_jsr(write_set(2, 2))


@pytest.mark.parametrize(
    ("size", "shots", "message"),
    [((1, 4), None, "two classes"), ((2, 1), None, "too few"), ((2, 4), 4, "too few")],
)
def test_too_few_images_are_refused(write_set, size, shots, message):
    with pytest.raises(ValueError, match=message):
        m_jsr(write_set(*size), backbone=None, shots=shots)


def test_feature_vectors_are_refused(tmp_path):
    np.savez(tmp_path / "set.npz", X=np.eye(8, 30), y=np.arange(8) % 2)
    with pytest.raises(ValueError, match="need images, but the data are vectors of 30"):
        m_jsr(tmp_path / "set.npz", backbone=None)
