from pathlib import Path

import pytest
from PIL import Image

from sparsight import Recognizer, load
from sparsight.model import suggesting
from sparsight.review import advisor
from sparsight.review.manifest import Answer
from sparsight.review.pool import Item, Pool
from sparsight.review.student import Student


@pytest.fixture
def settled(until):
    """A session's state, once all is read and the advice takes in every answer."""

    def is_settled(state):
        return state["isCurrent"] and state["queue"] and not state["unread"] and state

    return lambda session: until(lambda: is_settled(session.state()))


def saved(pile, names, labels):
    Recognizer("pixels").fit([pile / name for name in names], labels).save("model")
    return load("model")


def test_the_first_images_are_varied_and_broken_ones_are_left_out(pile, reviewing, settled, until):
    (pile / "broken.png").write_bytes(b"\x89PNG")
    with reviewing() as session:
        until(lambda: session.state()["broken"])
        state = settled(session)
    assert {image["name"][:2] for image in state["queue"][:3]} == {"c0", "c1", "c2"}
    assert (state["left"], state["classes"], state["accuracy"]) == (60, [], None)


def test_one_answer_changes_the_guesses_and_undo_changes_them_back(pile, reviewing, settled):
    def guessed(state):
        names = {image["number"]: image["name"][:2] for image in state["queue"]}
        return {state["guesses"][n][0]["label"] for n, name in names.items() if name == "c2"}

    names = [f"c{k % 3}-{k}.png" for k in range(36) if k % 3 < 2]
    with reviewing(saved(pile, names, [name[:2] for name in names])) as session:
        state = settled(session)
        assert (state["left"], state["classes"]) == (36, [("c0", 12), ("c1", 12)])
        first = state["queue"][0]
        assert first["name"].startswith("c2")
        session.answer([first["number"]], "labelled", " new ", None)
        state = settled(session)
        assert (guessed(state), state["classes"][-1]) == ({"new"}, ("new", 1))
        assert session.undo() == [first]
        assert guessed(settled(session)) <= {"c0", "c1"}
        session.answer([first["number"]], "background", "", None)
        assert guessed(settled(session)) == {""}


def test_a_pool_larger_than_the_window_is_reviewed_to_its_end(pile, reviewing, until, monkeypatch):
    for module in (advisor, suggesting):
        monkeypatch.setattr(module, "MOST_COMPARED", 16)
    for name in ("_FIRST_READ", "_READ", "_SCORED"):
        monkeypatch.setattr(advisor, name, 8)
    with reviewing() as session:
        until(lambda: not session.state()["unread"])
        while session.state()["left"]:
            for image in until(lambda: session.state()["queue"]):
                session.answer([image["number"]], "labelled", image["name"][:2], None)
    assert len(Path("answers.csv").read_text().splitlines()) == 61


def test_a_model_of_numbers_takes_only_numbers(pile, reviewing, settled):
    with reviewing(saved(pile, ["c0-0.png", "c1-1.png"], [0, 1])) as session:
        number = settled(session)["queue"][0]["number"]
        with pytest.raises(ValueError, match="whole numbers, and 'cat' is not"):
            session.answer([number], "labelled", "cat", None)
        session.answer([number], "labelled", "01", None)
        assert settled(session)["classes"] == [("0", 1), ("1", 2)]


def test_the_model_follows_the_manifest_and_learns_nothing_twice(pile):
    Image.new("L", (14, 14), 9).save(pile / "blank.png")
    model = saved(pile, ["c0-0.png", "c1-1.png", "c2-2.png", "c0-3.png"], [0, 1, 1, 0])
    given = {"c2-2": "2", "c1-4": "1", "gone": "1"}
    answers = {Item(f"{pile / name}.png"): Answer("labelled", own) for name, own in given.items()}
    answers[Item(str(pile / "c0-3.png"))] = Answer("skipped")
    answers[Item(str(pile / "blank.png"))] = Answer("background")
    Student.of(Pool.of_files([pile]), model, {}, answers).finished(answers).save("model")
    model = load("model")
    assert [Path(path).stem for path in model.paths_] == ["c0-0", "c1-1", "c2-2", "c1-4"]
    assert (model.labels_.tolist(), len(model.model_.background.examples)) == ([0, 1, 2, 1], 1)
    assert Student.of(Pool.of_files([pile]), model, {}, answers).finished(answers) is model
