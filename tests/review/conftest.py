import json
import threading
import time
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest
from PIL import Image

from reference.scenes import patterns
from sparsight import Recognizer
from sparsight.review.advisor import Advisor
from sparsight.review.manifest import Manifest
from sparsight.review.pool import Pool
from sparsight.review.session import Session
from sparsight.review.student import Student


@pytest.fixture
def pile(tmp_path, monkeypatch):
    """Unlabelled images in pile/, each named after its class and its number, such as c2-17.png."""
    monkeypatch.chdir(tmp_path)
    Path("pile").mkdir()
    images, labels = patterns(3, 20, seed=0, side=14, noise=0.5)
    for number, (image, label) in enumerate(zip(images, labels, strict=True)):
        Image.fromarray(np.uint8(np.clip(25 * image, 0, 255))).save(f"pile/{label}-{number}.png")
    return tmp_path / "pile"


@pytest.fixture
def until():
    """Waits for a function to give something true, and returns that."""

    def until(function):
        deadline = time.monotonic() + 120
        while not (result := function()):
            assert time.monotonic() < deadline, "it never came true"
            time.sleep(0.02)
        return result

    return until


@pytest.fixture
def reviewing(pile):
    """Opens a session on the pile, whose answers go to answers.csv."""

    @contextmanager
    def reviewing(model=None):
        pool, manifest = Pool.of_files([pile]), Manifest(Path("answers.csv"))
        student = Student(pool, Recognizer("pixels"))
        if model is not None:
            student = Student.of(pool, model, {}, manifest.answers)
        advisor = Advisor(student, manifest.answers)
        session = Session(advisor, manifest)
        with advisor:
            yield session
        assert advisor.trouble == ""

    return reviewing


@pytest.fixture
def ask(reviewing):
    """Sends a request to a server of the pile, by default with its token."""
    server_module = pytest.importorskip("sparsight.review.server")

    def ask(path, body=None, token=None, **headers):
        connection = HTTPConnection(ask.address.hostname, ask.address.port, timeout=60)
        query = ask.address.query if token is None else f"token={token}"
        content = body if body is None or isinstance(body, bytes) else json.dumps(body)
        connection.request("GET" if body is None else "POST", f"{path}?{query}", content, headers)
        with connection.getresponse() as response:
            return response.status, response.read()

    with reviewing() as session:
        ask.server = server_module.Server(session)
        ask.address = urlsplit(ask.server.address)
        thread = threading.Thread(target=ask.server.run)
        thread.start()
        yield ask
        ask("/finish", {})
        thread.join()
