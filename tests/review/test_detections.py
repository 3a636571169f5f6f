from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from sparsight import Recognizer, load
from sparsight.cli import main
from sparsight.datasets import load_boxes
from sparsight.review.manifest import Manifest
from sparsight.scenes.boxes import overlaps
from sparsight.scenes.simulation import simulate_chips, simulate_scene

server = pytest.importorskip("sparsight.review.server")


def run(command):
    with pytest.raises(SystemExit) as stop:
        main(command.split())
    return stop.value.code


def test_detections_are_corrected_learnt_and_resumed(tmp_path, monkeypatch, until, capsys):
    monkeypatch.chdir(tmp_path)
    scene = simulate_scene((450, 600), 9, seed=1)
    Image.fromarray(np.float32(scene.source)).save("scene.tif")
    images, labels = simulate_chips(4)
    Recognizer("sar", pixel_size=0.2, look="up").fit(images, labels).save("chips.model")
    boxes = [*scene.boxes[:4].astype(int).tolist(), [300, 0, 340, 30]]
    rows = [f"scene.tif,{','.join(map(str, box))},unknown,0.5" for box in boxes]
    Path("found.csv").write_text("\n".join(["path,xmin,ymin,xmax,ymax,label,score", *rows]))
    guessed = {}

    def answer_three(self):
        self._socket.close()
        session = self._session
        state = until(lambda: len(session.state()["queue"]) == 5 and session.state())
        numbers = {own["name"].removeprefix("scene.tif"): own["number"] for own in state["queue"]}
        ordered = [numbers[str(box).replace(" ", "")] for box in boxes]
        guessed.update({k: state["guesses"][ordered[k]][0]["label"] for k in range(4)})
        assert session.image(ordered[4]).shape == (45, 60)
        session.answer(ordered[:1], "labelled", str(scene.labels[0]), None)
        session.answer(ordered[1:2], "labelled", "new", None)
        session.answer(ordered[4:], "background", "", None)

    monkeypatch.setattr(server.Server, "run", answer_three)
    assert run("review chips.model found.csv") == 0
    assert list(guessed.values()) == scene.labels[:4].tolist()
    model = load("chips.model")
    assert model.labels_[len(labels) :].tolist() == [scene.labels[0], "new"]
    assert len(model.model_.background.examples) == 1
    found = model.detect("scene.tif")
    assert found.labels[overlaps(found.boxes, scene.boxes[1:2]).argmax()] == "new"
    (listed,) = load_boxes("chips.labels.csv")
    assert (listed.boxes.tolist(), sorted(listed.ignored.tolist())) == (
        boxes[:2],
        sorted(boxes[2:4]),
    )

    left = []
    monkeypatch.setattr(
        server.Server,
        "run",
        lambda self: self._socket.close() or left.append(self._session.state()),
    )
    before = Path("chips.model").read_bytes()
    assert run("review chips.model found.csv") == 0
    assert (left[0]["left"], Path("chips.model").read_bytes() == before) == (2, True)
    assert run("review absent.model found.csv") == 1
    assert "with the model that found them" in capsys.readouterr().err
    with pytest.raises(ValueError, match="has answers for boxes"):
        Manifest(Path("chips.labels.csv"))
