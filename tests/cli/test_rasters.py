import csv
import io
import shutil
from pathlib import Path

import numpy as np
import pytest

from reference.rasters import write_geotiff


def labels(output):
    return [row["label"] for row in csv.DictReader(io.StringIO(output))]


def test_a_model_picks_its_bands_from_files_with_gaps(run):
    random = np.random.default_rng(0)
    for i in range(6):
        cube = random.random((16, 16, 5), np.float32)
        cube[8 * (i % 2) :][:8, :, 4] += 2
        cube[:, :2] = -9999
        write_geotiff(Path(f"set/{'ab'[i % 2]}/{i}.tif"), cube, nodata=-9999)
    assert run("fit", "set", "-o", "model", "--recipe", "pixels", "--bands", "5")[0] == 0
    np.save("turned.npy", np.where(cube < 0, np.nan, cube)[..., ::-1])
    assert labels(run("predict", "model", "set")[1]) == list("aaabbb")
    assert labels(run("predict", "model", "turned.npy", "--bands", "1")[1]) == ["b"]
    assert "5 bands" in run("audit", "set", "--no-check-labels")[1]
    status, _, err = run("fit", "set", "-o", "model", "--bands", "6")
    assert (status, "asks for band 6" in err) == (1, True)


@pytest.mark.parametrize("name", ["ship-two-bands.tif", "sicd-50x50.nitf"])
def test_a_real_raster_needs_no_options(run, data_dir, name):
    Path("set/target").mkdir(parents=True)
    shutil.copy(data_dir / "rasters" / name, "set/target")
    assert run("fit", "set", "-o", "model")[0] == 0
    assert labels(run("predict", "model", f"set/target/{name}")[1]) == ["target"]
