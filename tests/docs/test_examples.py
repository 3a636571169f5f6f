"""Runs each page's Python blocks and sparsight commands, in order, in one folder and namespace."""

import re
import shlex
import shutil
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from PIL import Image

from reference.radar_scenes import write_guide_files
from reference.scenes import patterns
from sparsight.cli import main
from sparsight.recipes import RECIPES

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# Installing and building are checked by .ci/run and .ci/release; the rest are long or never end.
NOT_RUN = (
    "#",
    "python3 -m venv",
    "pip ",
    "cmake ",
    ".ci/",
    "python benchmarks/",
    "cd tests",
    "dask ",
    "sparsight review ",
)
SCHEDULER = "tcp://HEAD:8786"
NETWORK = "--backbone vgg16"  # Seeded weights stand in for its download.
REAL = {
    "mstar": "mstar",
    "mstar-raw": "mstar-raw",
    "CroppedYale": "CroppedYale",
    "orl": "orl",
    "kodak": "kodak",
    "ORL_32x32.mat": "mat/ORL_32x32_v73.mat",
    "HB03333.015": "mstar-raw/**/*.015",
}


def blocks(page):
    return BLOCK.findall(page.read_text(encoding="utf-8"))


@pytest.fixture
def home(tmp_path, monkeypatch):
    """The folders that the examples name."""
    monkeypatch.chdir(tmp_path)
    images, labels = patterns(3, 17, seed=0, side=24, noise=1)
    names = [
        f"{'photos' if i < 30 else 'tuesday'}/{('anna', 'ben', 'chen')[i % 3]}/{i // 3}.png"
        for i in range(len(labels) - 3)
    ]
    for name, image in zip([*names, "new/1.png", "new/2.jpg", "extra.png"], images, strict=True):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.uint8(np.clip(25 * image, 0, 255))).save(name)
    for copy in ("faces", "monday"):
        shutil.copytree("photos", copy)
    shutil.copytree("tuesday/anna", "anna")
    for number, file in enumerate(sorted(Path("anna").iterdir())):
        file.rename(f"anna/{number}.png")


@pytest.mark.filterwarnings("ignore:the background")
@pytest.mark.parametrize(
    "page",
    [page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if blocks(page)],
    ids=lambda page: page.name,
)
@patch.dict(RECIPES)  # An example may register one.
def test_examples_run(page, home, request):
    namespace = {}
    if page.name == "scenes.md":
        write_guide_files()
    for language, code in blocks(page):
        for name in REAL.keys() & set(re.findall(r"[\w.-]+", code)):
            if name.endswith(".mat"):
                pytest.importorskip("h5py")
            if not Path(name).exists():
                Path(name).symlink_to(min(request.getfixturevalue("data_dir").glob(REAL[name])))
        if SCHEDULER in code:
            code = code.replace(SCHEDULER, request.getfixturevalue("client").scheduler.address)
        if NETWORK in code:
            code = code.replace(NETWORK, f"--weights {request.getfixturevalue('vgg19_file')}")
        if language == "python":
            exec(compile(code, str(page), "exec"), namespace)
            continue
        for line in code.splitlines():
            if line and not line.startswith(NOT_RUN):
                program, *arguments = shlex.split(line, comments=True)
                assert program == "sparsight"
                with pytest.raises(SystemExit) as stop:
                    main(arguments + ["--quick"] * (arguments[0] == "reproduce"))
                assert stop.value.code == 0, line
