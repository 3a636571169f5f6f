"""Each refusal of the review's server."""

import os
from pathlib import Path

import psutil
import pytest

ANSWER = {"images": [0], "status": "labelled", "label": "cat", "showing": None}
ROUTES = {
    **dict.fromkeys(["/", "/state", "/grid", "/image/0", "/example/0"]),
    **dict.fromkeys(["/answer", "/show/0", "/undo", "/finish"], ANSWER),
}


def test_it_listens_on_loopback_alone(ask):
    listening = psutil.Process(os.getpid()).net_connections("tcp")
    assert {own.laddr.ip for own in listening if own.laddr.port == ask.address.port} == {
        "127.0.0.1"
    }


def test_strangers_are_refused_everywhere(ask):
    port, token = ask.address.port, ask.address.query.removeprefix("token=")
    strangers = [
        *({"token": wrong} for wrong in ("", token[:-1], f"{token}x", "%ff")),
        *({"Host": host} for host in ("example.org", f"localhost.example.org:{port}")),
        *(
            {"Origin": own}
            for own in ("http://example.org", "null", f"http://127.0.0.1:{port + 1}")
        ),
    ]
    for path, body in ROUTES.items():
        for stranger in strangers:
            assert ask(path, body, **stranger)[0] == (400 if "Host" in stranger else 403)
    assert not Path("answers.csv").exists()
    assert (
        ask("/answer", ANSWER, Host=f"localhost:{port}", Origin=f"http://localhost:{port}")[0]
        == 200
    )


def test_only_the_images_under_review_are_served(ask, pile):
    assert ask("/image/59")[1].startswith(b"\x89PNG")
    others = "60", "-1", "../pile/c0-0.png", "%2e%2e%2fpile%2fc0-0.png", pile / "c0-0.png"
    paths = *(f"/image/{name}" for name in others), "/example/0", "/pile/c0-0.png", "/page.js"
    assert {ask(path)[0] for path in paths} == {404}


def test_a_bad_answer_is_refused_and_saves_nothing(ask):
    changes = [
        *({"images": images} for images in ([], ["0"], [0.5], [True], 0)),
        *({"label": label} for label in ("", " ", 7, "x" * 201)),
        {"status": "maybe"},
    ]
    for body in (b"{", b"\xff", b" " * 70_000, [], *(ANSWER | change for change in changes)):
        assert ask("/answer", body)[0] == 400
    assert ask("/answer", ANSWER | {"images": [0, 60]})[0] == 404
    assert ask("/undo", {}) == (400, b"there is no answer to undo")
    assert not Path("answers.csv").exists()
    assert [ask("/answer", ANSWER)[0] for _ in range(2)] == [200, 400]


def test_a_port_that_is_taken_is_named(ask):
    with pytest.raises(OSError, match=f"cannot listen on port {ask.address.port}"):
        type(ask.server)(None, ask.address.port)
