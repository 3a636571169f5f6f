import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy.io import savemat
from scipy.sparse import csc_array

from sparsight.datasets import choose_training, find_queries, load

h5py = pytest.importorskip("h5py")

IMAGES = np.random.default_rng(0).integers(0, 256, (6, 5, 7), np.uint8)
COLOUR = np.stack([IMAGES, ~IMAGES, IMAGES // 2], axis=-1)
ROWS = IMAGES.reshape(6, -1)
FEA = np.array([image.ravel("F") for image in IMAGES], float)  # as MATLAB's image(:)'
NUMBERS = np.array([1, 1, 2, 2, 3, 3])
LABELS = ["1", "1", "2", "2", "3", "3"]
CELLS = np.empty(6, object)
CELLS[:] = list(IMAGES)


def save_v73(path, variables):
    """MATLAB's HDF5 files hold each array with its axes reversed."""
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            stored = file.create_dataset(name, data=np.atleast_2d(value).astype(float).T)
            stored.attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


@pytest.mark.parametrize(
    ("arrays", "expected"),
    [
        ({"X": ROWS, "y": NUMBERS}, ROWS),
        ({"arr_0": ROWS, "arr_1": NUMBERS}, ROWS),
        ({"features": ROWS.T, "labels": NUMBERS[:, None] * 1.0}, ROWS),
        ({"data": ROWS.astype(">f4"), "target": np.array(LABELS, "S")}, ROWS),
        ({"x": -1j * ROWS, "y": LABELS, "class_names": ["a", "b", "c"]}, ROWS),
        ({"images": IMAGES, "labels": np.eye(4)[NUMBERS], "mean": IMAGES[0]}, IMAGES),
        ({"images": IMAGES[..., None], "labels": LABELS}, IMAGES),
        ({"images": IMAGES.transpose(1, 2, 0), "labels": LABELS}, IMAGES),
        ({"images": np.stack([IMAGES] * 3, -1), "labels": LABELS}, IMAGES),
        ({"images": COLOUR, "labels": LABELS}, COLOUR),
        ({"images": COLOUR[..., :2], "labels": LABELS}, COLOUR[..., :2]),
        ({"images": COLOUR[..., :2].transpose(0, 3, 1, 2), "labels": LABELS}, COLOUR[..., :2]),
        ({"Y": ROWS, "labels": LABELS}, ROWS),
        ({"images": COLOUR.transpose(0, 3, 1, 2), "labels": LABELS}, COLOUR),
    ],
)
def test_numpy_forms(tmp_path, arrays, expected):
    np.savez_compressed(tmp_path / "set.npz", **arrays)
    data = load(tmp_path / "set.npz")
    assert_array_equal(data.images, expected)
    assert data.labels.tolist() == LABELS
    assert data.paths[2].name == "set.npz[2]"


@pytest.mark.parametrize("save", [savemat, save_v73])
@pytest.mark.parametrize(
    ("samples", "shape", "expected"),
    [
        (FEA, None, FEA),
        (FEA, (5, 7), IMAGES),
        (FEA.T, (5, 7), IMAGES),
        (IMAGES.transpose(1, 2, 0), None, IMAGES),
        (COLOUR.transpose(1, 2, 3, 0), None, COLOUR),
        (np.array([image.ravel("F") for image in COLOUR]), (5, 7), COLOUR),
    ],
)
def test_matlab_forms_come_out_upright(tmp_path, save, samples, shape, expected):
    save(tmp_path / "SET.MAT", {"fea": samples, "gnd": NUMBERS})
    data = load(tmp_path / "SET.MAT", shape=shape)
    assert_array_equal(data.images, expected)
    assert data.labels.tolist() == LABELS


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"chips": CELLS, "labels": np.array(LABELS, object)}, IMAGES),
        ({"X": csc_array(FEA), "Y": np.eye(3)[NUMBERS - 1].T}, FEA),
        ({"set": {"fea": FEA, "gnd": ["1", "1", "2 ", "2", "3", "3"]}}, FEA),
    ],
)
def test_matlab_cells_sparse_matrices_and_structs(tmp_path, variables, expected):
    savemat(tmp_path / "set.mat", variables)
    data = load(tmp_path / "set.mat")
    assert_array_equal(data.images, expected)
    assert data.labels.tolist() == LABELS


@pytest.mark.parametrize(
    "names",
    [
        "x_train y_train x_test y_test",
        "fea_Train gnd_Train fea_Test gnd_Test",
        "Xtr Ytr Xte Yte",
        "NewTrain_DAT trainlabels NewTest_DAT testlabels",
    ],
)
def test_splits_in_names(tmp_path, names):
    variables = dict(zip(names.split(), [FEA[:4], NUMBERS[:4], FEA[4:], NUMBERS[4:]], strict=True))
    savemat(tmp_path / "set.mat", variables)
    (tmp_path / "files").mkdir()
    for name, value in variables.items():
        np.save(tmp_path / "files" / name, value)
    for source in (tmp_path / "set.mat", tmp_path / "files"):
        data = load(source)
        assert_array_equal(data.images, FEA)
        assert [each["split"] for each in data.metadata] == ["train"] * 4 + ["test"] * 2
        assert [entry.label for entry in choose_training(source)] == LABELS[:4]
        assert len(set(data.paths)) == 6


def test_labels_in_a_file_of_their_own(tmp_path):
    np.save(tmp_path / "X.npy", ROWS)
    (tmp_path / "kinds.txt").write_text("\ufeff007\r\nNA\r\n" + "a b\n" * 4)
    with pytest.raises(ValueError, match="--labels-from VARIABLE or FILE"):
        load(tmp_path / "X.npy")
    data = load(tmp_path / "X.npy", labels_from="kinds.txt")
    assert data.labels.tolist() == ["007", "NA"] + ["a b"] * 4
    np.save(tmp_path / "y.npy", NUMBERS)
    assert load(tmp_path / "X.npy").labels.tolist() == load(tmp_path).labels.tolist() == LABELS


@pytest.mark.parametrize(
    ("variables", "message", "layout"),
    [
        ({"a": FEA + 1, "b": FEA, "gnd": NUMBERS}, "--images-from", {"images_from": "b"}),
        ({"fea": FEA, "who": NUMBERS, "shot": range(6)}, "--labels-from", {"labels_from": "who"}),
        ({"fea": FEA[:, :6].T, "gnd": NUMBERS}, "--sample-axis", {"sample_axis": -1}),
    ],
)
def test_an_ambiguous_file_says_what_to_pass(tmp_path, variables, message, layout):
    savemat(tmp_path / "set.mat", variables)
    with pytest.raises(ValueError, match=message):
        load(tmp_path / "set.mat")
    data = load(tmp_path / "set.mat", **layout)
    assert_array_equal(data.images[:, :6], FEA[:, :6])
    assert data.labels.tolist() == LABELS


def test_faults_are_named(tmp_path):
    file = tmp_path / "set.npz"
    np.savez(file, X=ROWS, y=NUMBERS[:5], angle=NUMBERS)
    with pytest.raises(ValueError, match=r"labels of X \(6x35\).* y \(5\)"):
        load(file)
    np.savez(file, X=np.where(NUMBERS[:, None] == 3, np.nan, ROWS), y=NUMBERS, angle=NUMBERS / 2)
    with pytest.raises(ValueError, match="do not make an image of 6x6"):
        load(file, shape=(6, 6))
    with pytest.raises(ValueError, match=r"set.npz\[4\] holds NaN"):
        load(file)
    with pytest.warns(UserWarning, match="left out 2 broken"):
        data = load(file, skip_broken=True)
    assert_allclose([each["angle"] for each in data.metadata], NUMBERS[:4] / 2)
    for name in ("cut.npz", "cut.mat", "cut.npy"):
        (tmp_path / name).write_bytes(file.read_bytes()[:200])
        with pytest.raises(ValueError, match=f"{name} cannot be read"):
            load(tmp_path / name)


def test_a_sparse_matrix_that_would_not_fit_in_memory_is_refused(tmp_path):
    savemat(
        tmp_path / "set.mat", {"fea": csc_array((2**31 - 1, 6000)), "gnd": NUMBERS.repeat(1000)}
    )
    with pytest.raises(MemoryError, match="making fea"):
        load(tmp_path / "set.mat")


def test_nothing_is_unpickled(tmp_path):
    class Marker:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    objects = np.array([Marker()] * 6)
    np.savez(tmp_path / "set.npz", X=ROWS, y=objects)
    np.save(tmp_path / "one.npy", objects)
    for name in ("set.npz", "one.npy"):
        with pytest.raises(ValueError, match="pickle"):
            load(tmp_path / name)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("name", "shape", "parent", "n_images", "n_classes"),
    [
        # These are cropped to the face, as Yale B's are and ORL's own pictures are not.
        ("ORL_32x32_v73.mat", (32, 32), "CroppedYale", 400, 40),
        ("ORL_56x46.mat", (56, 46), "orl", 400, 40),
        ("YaleB_32x32.mat", (32, 32), "CroppedYale", 2414, 38),
    ],
)
def test_real_files_are_whole_and_upright(data_dir, name, shape, parent, n_images, n_classes):
    data = load(data_dir / "mat" / name)
    assert data.images.shape == (n_images, np.prod(shape))
    assert len(set(data.labels)) == n_classes

    def mean_face(images):
        face = Image.fromarray(images.mean(axis=0, dtype=np.float32)).resize((32, 32))
        return np.asarray(face)

    faces = load(data_dir / "mat" / name, shape=shape).images
    face, wanted = mean_face(faces), mean_face(load(data_dir / parent).images)
    turns = [face, face[::-1], face.T, face.T[:, ::-1]]
    assert np.argmax([np.corrcoef(turn.ravel(), wanted.ravel())[0, 1] for turn in turns]) == 0


def test_v73_complex_integers_cells_and_objects(tmp_path):
    save_v73(path := tmp_path / "set.mat", {})
    with h5py.File(path, "r+") as file:
        pairs = np.rec.fromarrays([3 * FEA.T, -4 * FEA.T], [("real", "i2"), ("imag", "i2")])
        file.create_dataset("fea", data=pairs).attrs["MATLAB_class"] = np.bytes_("int16")
        file["gnd"] = np.array([[0xDD000000, 2, 1, 1, 1, 1]], np.uint32)
        file["gnd"].attrs["MATLAB_class"] = np.bytes_("categorical")
    with pytest.raises(ValueError, match=r"gnd \(a MATLAB categorical"):
        load(path)
    with h5py.File(path, "r+") as file:
        del file["gnd"]
        for i, label in enumerate(LABELS):
            file[f"#refs#/{i}"] = np.array([[ord("n")], [ord(label)]], np.uint16)
            file[f"#refs#/{i}"].attrs["MATLAB_class"] = np.bytes_("char")
        cells = [[file[f"#refs#/{i}"].ref for i in range(6)]]
        file.create_dataset("gnd", data=cells, dtype=h5py.ref_dtype)
    assert_allclose(load(path).images, 5 * FEA)
    assert load(path).labels.tolist() == [f"n{label}" for label in LABELS]


@pytest.mark.parametrize("save", [savemat, save_v73])
def test_class_folders_of_matlab_chips(tmp_path, save):
    for i, (image, label) in enumerate(zip(IMAGES, LABELS, strict=True)):
        (tmp_path / label).mkdir(exist_ok=True)
        save(tmp_path / label / f"{i}.mat", {"chip": image, "azimuth": 10.5, "x": np.arange(7)})
    assert_array_equal(load(tmp_path).images, IMAGES)
    save(tmp_path / "3/5.mat", {"chip": IMAGES[5], "mask": IMAGES[0]})
    with pytest.raises(ValueError, match=r"5\.mat.*chip, mask.*--images-from"):
        load(tmp_path)
    data = load(tmp_path, images_from="chip")
    assert_array_equal(data.images, IMAGES)
    assert data.labels.tolist() == LABELS
    assert_array_equal([own for _, own in find_queries(tmp_path, images_from="chip")], IMAGES)


def test_ids_are_not_taken_for_labels(tmp_path):
    np.savez(tmp_path / "set.npz", ROWS, np.arange(6))
    with pytest.raises(ValueError, match="--labels-from"):
        load(tmp_path / "set.npz")
