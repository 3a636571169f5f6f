import io

import cv2
import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, PngImagePlugin

from sparsight._memory import allowing
from sparsight.io import read_image, read_images

GREY = np.random.default_rng(0).integers(0, 256, (12, 20), np.uint8)
RAMP = np.linspace(0, 65535, 240).astype(np.uint16).reshape(12, 20)
COLOUR_RAMP = np.dstack([RAMP, RAMP[::-1], RAMP // 3])
SLOPE = np.add.outer(np.arange(16) * 4, np.arange(24) * 8).astype(np.uint8)


@pytest.mark.parametrize("suffix", ["png", "tif", "pgm"])
def test_sixteen_bit_ramp_keeps_its_levels(tmp_path, suffix):
    cv2.imwrite(tmp_path / f"ramp.{suffix}", RAMP)
    assert_array_equal(read_image(tmp_path / f"ramp.{suffix}"), RAMP, strict=True)


@pytest.mark.parametrize("alpha", [[], [RAMP | 1]])
def test_sixteen_bit_colour_png_keeps_its_levels(tmp_path, alpha):
    cv2.imwrite(tmp_path / "ramp.png", np.dstack([COLOUR_RAMP[..., ::-1], *alpha]))
    assert_array_equal(read_image(tmp_path / "ramp.png"), COLOUR_RAMP, strict=True)


@pytest.mark.parametrize("byteorder", "<>")
@pytest.mark.parametrize(
    "pixels",
    [RAMP, COLOUR_RAMP, RAMP.astype(np.int16), RAMP / 7, RAMP / np.float32(7), COLOUR_RAMP / 7],
)
def test_deep_tiff_keeps_its_values(tmp_path, pixels, byteorder):
    photometric = "rgb" if pixels.ndim == 3 else "minisblack"
    tifffile.imwrite(tmp_path / "a.tif", pixels, byteorder=byteorder, photometric=photometric)
    assert_array_equal(read_image(tmp_path / "a.tif"), pixels, strict=True)


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif", "lzw.tif"])
def test_orientation_six_turns_the_image_once(tmp_path, name):
    exif = Image.Exif()
    exif[274] = 6
    options = {"a.jpg": {"quality": 100}, "lzw.tif": {"compression": "tiff_lzw"}}.get(name, {})
    Image.fromarray(SLOPE).save(tmp_path / name, exif=exif, **options)
    assert_allclose(read_image(tmp_path / name).astype(int), np.rot90(SLOPE, -1), atol=2)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_both_tiff_decoders_turn_alike(tmp_path, orientation):
    for name, pixels in [("byte.tif", GREY), ("double.tif", GREY.astype(float))]:
        tifffile.imwrite(tmp_path / name, pixels, extratags=[(274, "H", 1, orientation)])
    assert_array_equal(read_image(tmp_path / "double.tif"), read_image(tmp_path / "byte.tif"))


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [("RGB", "png"), ("RGBA", "png"), ("LA", "png"), ("P", "gif"), ("P", "bmp"), ("F", "tif")],
)
def test_grey_in_any_mode_reads_as_grey(tmp_path, mode, suffix):
    Image.fromarray(GREY).convert(mode).save(tmp_path / f"a.{suffix}")
    assert_array_equal(read_image(tmp_path / f"a.{suffix}"), GREY)


def test_palette_is_looked_up(tmp_path):
    image = Image.fromarray(255 - GREY)
    image.putpalette(np.repeat(np.arange(255, -1, -1), 3).tolist())
    image.save(tmp_path / "a.png")
    assert_array_equal(read_image(tmp_path / "a.png"), GREY)


def test_one_coloured_pixel_keeps_the_channels(tmp_path):
    colour = np.dstack([GREY] * 3)
    colour[0, 0, 2] ^= 1
    Image.fromarray(colour).save(tmp_path / "a.png")
    assert_array_equal(read_image(tmp_path / "a.png"), colour)


@pytest.mark.parametrize(("maximum", "full"), [(100, 255), (255, 255), (1023, 65535)])
def test_pgm_with_comments_is_scaled_by_its_maximum(tmp_path, maximum, full):
    levels = np.linspace(0, maximum, 6).astype(">u2" if maximum > 255 else "u1").reshape(2, 3)
    header = f"P5\n# a note\n3 2\n# another\n{maximum}\n".encode()
    (tmp_path / "a.pgm").write_bytes(header + levels.tobytes())
    assert_allclose(read_image(tmp_path / "a.pgm"), levels * (full / maximum), atol=0.5)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "pgm", "bmp"])
@pytest.mark.parametrize("share", [0, 0.02, 0.7])
def test_cut_off_file_is_named(tmp_path, suffix, share):
    path = tmp_path / f"cut.{suffix}"
    Image.fromarray(np.tile(GREY, (4, 4))).save(path)
    content = path.read_bytes()
    path.write_bytes(content[: int(share * len(content))])
    with pytest.raises(ValueError, match=f"cut.{suffix}"):
        read_image(path)


def test_image_past_the_pixel_limit_is_refused_unread(tree):
    with pytest.raises(ValueError, match=r"huge\.pgm.*limit"):
        read_image(tree("huge.pgm", content=b"P5 50000 50000 255 x") / "huge.pgm")


def test_a_file_too_large_for_memory_spoils_no_other(tree):
    paths = [tree("big.pgm", content=b"P5 9000 9000 255 x") / "big.pgm", tree("a.pgm") / "a.pgm"]
    errors = {}
    with allowing(10**8):
        assert read_images(paths, n_threads=1, on_error=errors.__setitem__) == [None, ord("x")]
    assert "big.pgm: decoding it would take about 162 MB" in str(errors[paths[0]])


@pytest.mark.parametrize("threshold", [0, np.inf], ids=["threads", "serial"])
def test_many_files_keep_their_order_and_report_progress(tree, monkeypatch, threshold):
    monkeypatch.setattr("sparsight.io.batches._THREADED_BYTES", threshold)
    paths = [tree(f"{i}.pgm", content=b"P5 1 1 255 %c" % i) / f"{i}.pgm" for i in range(200)]
    counts = []
    assert_array_equal(
        np.ravel(read_images(paths, n_threads=3, progress=counts.append)), range(200)
    )
    assert sum(counts) == 200


@pytest.mark.parametrize("n_threads", [1, 2])
def test_broken_files_are_reported_in_order_and_leave_gaps(tmp_path, n_threads):
    paths = [tmp_path / f"{number}.tif" for number in range(40)]
    for number, path in enumerate(paths):
        Image.fromarray(np.full((4, 4), np.nan if number == 30 else number, np.float32)).save(path)
    paths[2].write_text("no image")
    paths[17].unlink()
    errors = {}
    images = read_images(paths, n_threads=n_threads, on_error=errors.__setitem__)
    assert list(errors) == [paths[2], paths[17], paths[30]]
    assert all(path.name in str(error) for path, error in errors.items())
    levels = [None if image is None else image[0, 0] for image in images]
    assert levels == [None if number in (2, 17, 30) else number for number in range(40)]
    with pytest.raises(ValueError, match=r"30\.tif: every pixel is no-data"):
        read_images(paths[20:], n_threads=n_threads)


@pytest.mark.parametrize("kind", ["palette", "turned", "clear"])
def test_objects_bytes_and_open_files_read_as_their_path(tmp_path, kind):
    path, colour = tmp_path / "a.png", Image.fromarray((COLOUR_RAMP >> 8).astype(np.uint8))
    exif = Image.Exif()
    exif[274] = 6 if kind == "turned" else 1
    if kind == "clear":
        colour.putalpha(Image.fromarray(GREY > 30))
    (colour.quantize() if kind == "palette" else colour).save(path, exif=exif)
    expected, picture = read_image(path), Image.open(path)
    assert expected.shape == ((20, 12, 3) if kind == "turned" else (12, 20, 3))
    with path.open("rb") as file:
        for source in (picture, picture, path.read_bytes(), file, file):
            assert_array_equal(read_image(source), expected, strict=True)


@pytest.mark.parametrize("kind", ["HEIF", "AVIF", "WEBP", "JPEG2000"])
def test_newer_formats_are_upright_under_any_name(tmp_path, kind):
    pillow_heif.register_heif_opener()
    colour, exif = np.dstack([SLOPE, SLOPE // 2, SLOPE // 3]), Image.Exif()
    exif[274] = 1 if kind == "JPEG2000" else 6
    Image.fromarray(colour).save(tmp_path / "a.jpg", kind, exif=exif.tobytes(), quality=100)
    expected = np.rot90(colour, -(exif[274] == 6))
    assert np.abs(read_image(tmp_path / "a.jpg") - expected.astype(int)).mean() < 3


def test_damaged_file_names_its_format():
    with pytest.raises(ValueError, match="cannot be decoded as HEIF"):
        read_image(b"\0\0\0\x18ftypheic\0\0\0\0mif1heic" + bytes(200))


@pytest.mark.parametrize("kind", ["profile", "note", "xmp"])
def test_bulky_metadata_does_no_harm(kind):
    notes, exif, file = PngImagePlugin.PngInfo(), Image.Exif(), io.BytesIO()
    exif[274] = 6
    if kind != "profile":
        notes.add_itxt("XML:com.adobe.xmp" if kind == "xmp" else "Note", "x" * 3_000_000, zip=True)
    profile = bytes(3_000_000) if kind == "profile" else None
    Image.fromarray(GREY).save(file, "PNG", pnginfo=notes, exif=exif, icc_profile=profile)
    assert_array_equal(read_image(file), np.rot90(GREY, -1))


def test_deep_jpeg_and_jpeg_2000_keep_their_levels():
    colour = COLOUR_RAMP.copy()
    colour[0, 0] = 65535, 65535, 65000
    for form in ("jp2", "j2k"):
        content = imagecodecs.jpeg2k_encode(colour, codecformat=form, reversible=True)
        assert_array_equal(read_image(content), colour, strict=True)
    content = imagecodecs.jpeg8_encode(RAMP >> 4, level=100, bitspersample=12)
    assert_allclose(read_image(content).astype(int), RAMP >> 4, atol=3)


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif", "a.ppm", "deep.png"])
def test_a_reduced_photograph_is_the_same_picture(tmp_path, name):
    small = np.dstack([SLOPE, SLOPE[::-1], SLOPE[:, ::-1]])
    large, exif = Image.fromarray(small).resize((900, 600)), Image.Exif()
    exif[274] = 6 if name in ("a.jpg", "a.png", "a.tif") else 1
    large.save(tmp_path / name, exif=exif)
    if name == "deep.png":
        cv2.imwrite(tmp_path / name, np.asarray(large)[..., ::-1] * np.uint16(257))
    expected = cv2.resize(np.asarray(large), (96, 64), interpolation=cv2.INTER_AREA)
    found = read_image(tmp_path / name, side=64) / (257 if name == "deep.png" else 1)
    assert np.abs(found - np.rot90(expected, -(exif[274] == 6))).mean() < 1.5
