import io
import shutil

import numpy as np
import pytest
from PIL import Image, ImageCms

from fourfold.core.errors import FourfoldError
from fourfold.data.profile import summary
from fourfold.files import limits
from fourfold.files.images import load_image

# Dark on the left and light on the right, so that a turn or an inversion shows.
GREY = np.repeat([[40] * 16 + [200] * 16], 16, axis=0).astype(np.uint8)
PICTURE = Image.fromarray(GREY)


def saved(image, format="PNG", **options):
    output = io.BytesIO()
    image.save(output, format, **options)
    return output.getvalue()


def turned():
    exif = Image.Exif()
    exif[0x0112] = 6
    return saved(PICTURE.transpose(Image.Transpose.ROTATE_90), "JPEG", exif=exif)


def see_through():
    black = np.zeros_like(GREY)
    return saved(Image.fromarray(np.stack([black, black, black, 255 - GREY], axis=2)))


SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
FILES = {
    **{
        kind: saved(PICTURE.convert("RGB"), kind) for kind in ("JPEG", "WEBP", "BMP", "AVIF", "PPM")
    },
    "turned by its camera": turned(),
    "transparent": see_through(),
    "palette": saved(PICTURE.convert("P")),
    "animated": saved(PICTURE, "GIF", save_all=True, append_images=[PICTURE.rotate(180)]),
    "16 bits": saved(Image.fromarray(GREY.astype(np.uint16) * 257)),
    "floats": saved(Image.fromarray(GREY.astype(np.float32) / 255), "TIFF"),
    "CMYK": saved(PICTURE.convert("RGB").convert("CMYK"), "JPEG"),
    "profiled": saved(PICTURE.convert("RGB"), icc_profile=SRGB),
    "broken profile": saved(PICTURE.convert("RGB"), icc_profile=b"nonsense"),
    "large": saved(PICTURE.resize((1600, 800), Image.Resampling.NEAREST), "JPEG"),
}


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("name", FILES)
def test_an_image_is_read_as_a_person_sees_it(name, channels):
    pixels = load_image(FILES[name], (16, 32, channels))
    assert pixels.shape == (16, 32, channels)
    assert np.abs(pixels - GREY[..., None].astype(int)).mean() < 4


def test_white_marks_on_a_clear_ground_stay_visible():
    white = np.full_like(GREY, 255)
    content = saved(Image.fromarray(np.stack([white, white, white, GREY], axis=2)))
    np.testing.assert_array_equal(load_image(content, (16, 32, 1))[..., 0], GREY)


def fill(folder, classes=("cat", "dog"), size=(12, 10), count=6):
    random = np.random.default_rng(len(str(folder)))
    for label in classes:
        (folder / label).mkdir(parents=True)
        for index in range(count):
            pixels = random.integers(0, 255, (*size, 3), np.uint8)
            Image.fromarray(pixels).save(folder / label / f"{label}{index}.png")
    return folder


def test_litter_is_ignored_and_unreadable_files_are_named(bench, tmp_path):
    fill(tmp_path)
    fill(tmp_path, ["__MACOSX", ".ipynb_checkpoints"], count=1)
    fill(tmp_path / "cat", [".ipynb_checkpoints"], count=1)
    (tmp_path / "cat" / ".DS_Store").write_bytes(b"\0\1")
    (tmp_path / "cat" / "notes.xml").write_text("<notes/>")
    (tmp_path / "cat" / "wrong.png").write_bytes(FILES["large"])
    (tmp_path / "cat" / "bare").write_bytes(FILES["palette"])
    (tmp_path / "dog" / "cut.jpg").write_bytes(FILES["large"][:2000])
    (tmp_path / "dog" / "empty.jpg").write_bytes(b"")
    learnt = bench.learn(tmp_path, "image", target=None)
    assert learnt.labels == ["cat"] * 8 + ["dog"] * 6
    assert learnt.dataset.columns[0].shape == [12, 10, 3]
    said = " ".join(summary(learnt.dataset.profile))
    assert all(part in said for part in ("dog/cut.jpg", "dog/empty.jpg", "2 row(s): unreadable"))
    paths = [tmp_path / name for name in learnt.dataset.places.brief()]
    for data in (paths, [path.read_bytes() for path in paths], map(str, paths), learnt.pixels):
        np.testing.assert_array_equal(learnt.encoder.read(data)["image"], learnt.pixels)
    np.testing.assert_array_equal(
        learnt.encoder.read(learnt.pixels[0] / 255)["image"], learnt.pixels[:1]
    )
    with pytest.raises(FourfoldError, match=r"cut\.jpg is a damaged image"):
        learnt.encoder.read(tmp_path / "dog" / "cut.jpg")


def test_photos_shrink_and_keep_their_shape(bench, tmp_path):
    fill(tmp_path, size=(300, 400), count=2)
    assert bench.ingest(tmp_path, "image", target=None).columns[0].shape == [56, 72, 3]
    assert bench.ingest(tmp_path, "image", image_size=20).columns[0].shape == [20, 20, 3]


def test_train_and_test_folders_in_an_archive(bench, tmp_path):
    fill(tmp_path / "all" / "set" / "seg_train" / "seg_train", ["car", "train"])
    fill(tmp_path / "all" / "set" / "Test", ["car", "train"], count=2)
    archive = shutil.make_archive(tmp_path / "images", "zip", tmp_path / "all")
    dataset = bench.ingest(tmp_path / archive, "image", target=None)
    assert dataset.targets[0].classes == ["car", "train"]
    assert dataset.given.tolist() == [2] * 4 + [0] * 12


def test_train_and_test_are_not_taken_for_classes(bench, tmp_path):
    with pytest.raises(FourfoldError, match="no subfolder for each class"):
        bench.ingest(fill(tmp_path, ["train", "test"]), "image", target=None)


@pytest.mark.parametrize("pattern", ["pics/{0}/{0}{1}.png", "pics\\{0}\\{0}{1}.png", "{0}{1}"])
def test_a_table_of_paths_and_amounts(bench, tmp_path, pattern):
    expected = bench.learn(fill(tmp_path / "pics"), "image").pixels
    cells = [pattern.format(label, index) for label in ("cat", "dog") for index in range(6)]
    rows = [["file", "y"], *([cell, index / 3] for index, cell in enumerate(cells))]
    (tmp_path / "labels.csv").write_text(bench.csv(rows))
    learnt = bench.learn(tmp_path, "image")
    assert learnt.dataset.targets[0].task == "regression"
    np.testing.assert_array_equal(learnt.pixels, expected)


@pytest.mark.parametrize(
    ("tables", "path", "cell", "fix"),
    [
        (["labels.csv"], "labels.csv", "pics/{}", "Set it to 'data/raw/pets'"),
        (["labels.csv", "test.csv"], "labels.csv", "pics/{}", "a folder of their own"),
        (["tables/labels.csv"], "tables", "../pics/{}", "a folder of their own"),
        (["tables/labels.csv"], "tables", "data/raw/pets/pics/{}", "a folder of their own"),
    ],
)
def test_images_that_dvc_would_not_watch_are_refused(bench, tmp_path, tables, path, cell, fix):
    bench = type(bench)(tmp_path)
    fill((home := tmp_path / "data" / "raw" / "pets") / "pics")
    names = [f"{label}/{label}{index}.png" for label in ("cat", "dog") for index in range(6)]
    rows = [["file", "y"], *([cell.format(name), name[:3]] for name in names)]
    for table in tables:
        (home / table).parent.mkdir(exist_ok=True)
        (home / table).write_text(bench.csv(rows))
    with pytest.raises(FourfoldError, match=f"'cat0.png', lie outside it.*{fix}"):
        bench.ingest(home / path, "image")


def test_a_table_of_wrong_paths_is_refused(bench):
    with pytest.raises(FourfoldError, match=r"12 of 12 images can't be read\. 0\.png"):
        bench.ingest({"file": [f"{i}.png" for i in range(12)], "y": [0, 1] * 6}, "image")


def test_an_image_past_the_limit_is_refused(bench, tmp_path, monkeypatch):
    load_image(FILES["BMP"], (2, 2, 1))
    monkeypatch.setattr(limits, "IMAGE_PIXELS", 100)
    with pytest.raises(FourfoldError, match=r"cat0\.png has more than the limit of 100 pixels"):
        bench.ingest(fill(tmp_path), "image")


PIXELS = np.random.default_rng(0).integers(0, 256, (20, 6, 6, 3), np.uint8)
LABELS = np.arange(20) % 2


@pytest.mark.parametrize(
    "arrays",
    [
        {"x": PIXELS, "y": LABELS},
        {"images": PIXELS / 255, "labels": np.eye(2)[LABELS]},
        {"X": np.moveaxis(PIXELS, 3, 1) / 127.5 - 1, "Y": LABELS[:, None]},
        {"x": np.asfortranarray(PIXELS.astype(np.int64)), "y": LABELS.astype(str)},
        {
            "x_train": PIXELS[:15],
            "y_train": LABELS[:15],
            "x_test": PIXELS[15:],
            "y_test": LABELS[15:],
        },
    ],
)
def test_npz_layouts(bench, tmp_path, arrays):
    np.savez_compressed(tmp_path / "set.npz", **arrays)
    learnt = bench.learn(tmp_path / "set.npz", "image")
    np.testing.assert_array_equal(learnt.pixels, PIXELS)
    assert learnt.labels == LABELS.tolist()
    np.testing.assert_array_equal(
        learnt.encoder.read(next(iter(arrays.values()))[:4])["image"], PIXELS[:4]
    )
    assert (learnt.dataset.given is not None) == ("x_test" in arrays)


def test_an_npz_of_vectors_is_a_table(bench, tmp_path):
    vectors = np.random.default_rng(0).random((20, 3))
    np.savez(tmp_path / "set.npz", x=vectors, y=LABELS)
    learnt = bench.learn(tmp_path / "set.npz")
    np.testing.assert_array_equal(learnt.plain(learnt.encoder.read(vectors)), learnt.table)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"x": PIXELS, "y": LABELS.astype(object)}, "can't be read"),
        ({"x": PIXELS, "y": LABELS[:5]}, "one label for each row"),
        ({"pictures": PIXELS}, "needs x and y"),
        ({"x": PIXELS * np.nan, "y": LABELS}, "finite"),
    ],
)
def test_npz_faults(bench, tmp_path, arrays, message):
    np.savez(tmp_path / "set.npz", **arrays)
    with pytest.raises(FourfoldError, match=message):
        bench.ingest(tmp_path / "set.npz", "image")
