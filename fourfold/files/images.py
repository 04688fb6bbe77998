"""The one image loader, for training and prediction. It reads a file as a viewer shows it."""

import base64
import io
import os
import unicodedata
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from ..core.errors import FourfoldError
from . import limits
from .cells import MISSING, as_text
from .sources import IMAGE_SUFFIXES, Source, is_container, list_sources

Shape = tuple[int, int, int]

# Pillow knows more, but some of those start another program.
_FORMATS = ("JPEG", "PNG", "GIF", "BMP", "TIFF", "WEBP", "AVIF", "JPEG2000", "PPM", "ICO", "PSD")
_GREY_MODES = ("1", "L", "LA", "I", "F", "I;16", "I;16L", "I;16B")
_OPEN_MODES, _WHITES = ("I", "F"), (1.0, 255.0, 65535.0)
_QUARTER_TURNS = (5, 6, 7, 8)
_ORIENTATION = 0x0112


class Measure(NamedTuple):
    height: int
    width: int
    is_grey: bool
    ends: tuple[float, float] | None = None  # the least and most of a float or 32-bit image


class UnreadableImage(FourfoldError):
    pass


class OversizedImage(FourfoldError):
    pass


@cache
def _formats(heif: bool) -> list[str]:
    Image.MAX_IMAGE_PIXELS = limits.IMAGE_PIXELS
    warnings.filterwarnings("ignore", module=r"PIL\.")  # about metadata, or sizes checked below
    if heif:
        import pi_heif

        pi_heif.register_heif_opener()
    return [*_FORMATS, "HEIF" if heif else "TGA"]


@contextmanager
def _opened(file: Any, name: str) -> Iterator[Image.Image]:
    try:
        is_heif = file.read(12)[4:] in (b"ftypheic", b"ftypheix", b"ftypmif1", b"ftypmsf1")
        file.seek(0)
        image = Image.open(file, formats=_formats(is_heif))
        if image.width * image.height > limits.IMAGE_PIXELS:
            raise Image.DecompressionBombError
        yield image
    except Image.DecompressionBombError:
        raise OversizedImage(
            f"{name} has more than the limit of {limits.IMAGE_PIXELS:,} pixels. Scale it down."
        ) from None
    except UnidentifiedImageError:
        raise UnreadableImage(f"{name} is not an image in a format that Fourfold reads.") from None
    except Exception as error:  # a damaged file can raise nearly anything in a decoder
        raise UnreadableImage(f"{name} is a damaged image: {error}.") from None


def measure(source: Source) -> Measure:
    """From the file's header alone, unless its values have no fixed range."""
    with source.open() as file, _opened(file, source.name) as image:
        width, height = image.size
        # Looking for a PNG's orientation would decode all of it.
        if image.format != "PNG" and image.getexif().get(_ORIENTATION) in _QUARTER_TURNS:
            width, height = height, width
        values = _values(image) if image.mode in _OPEN_MODES else None
        ends = None if values is None else (float(values.min()), float(values.max()))
        return Measure(height, width, image.mode in _GREY_MODES, ends)


def common_range(ends: list[tuple[float, float]]) -> list[float]:
    """Black and white for a column of float or 32-bit images, so that all are scaled alike."""
    top = max(most for _, most in ends)
    return [min(0.0, *(least for least, _ in ends)), next((w for w in _WHITES if top <= w), top)]


def count_pixels(content: bytes) -> int:
    """From the header alone, so that a caller can refuse an image before it is decoded."""
    with _opened(io.BytesIO(content), "The image") as image:
        return image.width * image.height


def load_image(
    content: bytes, shape: Shape, name: str = "The image", pixel_range: list[float] | None = None
) -> np.ndarray:
    with _opened(io.BytesIO(content), name) as image:
        side = 2 * max(shape[:2])
        image.draft(None, (side, side))  # a JPEG decodes many times as fast at a reduced size
        return fit_image(image, shape, pixel_range)


def fit_image(
    image: Image.Image, shape: Shape, pixel_range: list[float] | None = None
) -> np.ndarray:
    """uint8 pixels of the given (height, width, channels)."""
    height, width, channels = shape
    profile = image.info.get("icc_profile")
    image = _flattened(ImageOps.exif_transpose(image), pixel_range)
    if image.size != (width, height):
        image = image.resize((width, height), Image.Resampling.BICUBIC, reducing_gap=3)
    if profile and image.mode in ("RGB", "CMYK") and (convert := _to_srgb(profile, image.mode)):
        image = convert.apply(image)
    return np.asarray(image.convert("L" if channels == 1 else "RGB")).reshape(shape)


def _values(image: Image.Image) -> np.ndarray:
    return np.nan_to_num(np.asarray(image, np.float32), posinf=0, neginf=0)


def _flattened(image: Image.Image, pixel_range: list[float] | None) -> Image.Image:
    """Eight bits to a channel, and nothing transparent."""
    if image.mode == "F" or image.mode.startswith("I"):
        values, ends = _values(image), [0, _WHITES[-1]]
        if image.mode in _OPEN_MODES:  # where training had no such images, only this one can tell
            top = max(float(values.max()), 255 * (image.mode == "I"))
            ends = pixel_range or common_range([(0, top)])
        black, white = ends
        scaled = (values - black) * (255 / (white - black))
        return Image.fromarray(np.rint(scaled.clip(0, 255)).astype(np.uint8))
    if image.has_transparency_data:
        image = image.convert("RGBA")
        # White marks on a clear ground are meant for a dark page.
        page = Image.new("RGBA", image.size, "white")
        on_white = Image.alpha_composite(page, image).convert("RGB")
        if on_white.convert("L").getextrema()[0] != 255:
            return on_white
        return Image.alpha_composite(Image.new("RGBA", image.size, "black"), image).convert("RGB")
    return image if image.mode in ("L", "RGB", "CMYK") else image.convert("RGB")


@lru_cache(maxsize=16)
def _to_srgb(profile: bytes, mode: str) -> Any:
    from PIL import ImageCms

    try:
        return ImageCms.buildTransform(
            io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB"
        )
    except ImageCms.PyCMSError:
        return None  # viewers ignore a broken profile too


def thumbnail_address(pixels: np.ndarray) -> str:
    image = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    image.thumbnail((160, 160))
    image.save(content := io.BytesIO(), "PNG")
    return f"data:image/png;base64,{base64.b64encode(content.getvalue()).decode()}"


def is_image(source: Source) -> bool:
    """By its extension, or else by its content."""
    if source.suffix in IMAGE_SUFFIXES:
        return True
    try:
        measure(source)
    except UnreadableImage:
        return False
    return True


def list_images(path: Path) -> list[Source]:
    """One image, or those in a folder or a zip archive, in order of name."""
    sources = list_sources(path)
    images = [source for source in sources if source.path == path and not source.archive]
    if not (images := images or [source for source in sources if is_image(source)]):
        raise FourfoldError(f"'{path}' holds no images.")
    return images


def locate_images(
    table: Path, cells: Sequence[Any], root: Path | None = None
) -> list[Source | None]:
    """The files that a table's cells name, with None for a blank.

    A cell may be a path from the table's folder or from the project, or the end of one below the
    table's folder, with or without its extension.
    """
    folder = table if is_container(table) else table.parent
    index = cache(lambda: _index_endings(folder))

    def within(name: str) -> Source | None:
        key = unicodedata.normalize("NFC", name).casefold()
        if len(matches := index().get(key, [])) == 1:
            return matches[0]
        # The cell may be a longer path, from before the images were copied here.
        for ending in _endings(key):
            whole = [s for s in index().get(ending, []) if s.name.casefold() == ending]
            if len(whole) == 1:
                return whole[0]
        return None

    def on_disk(name: str) -> Source | None:
        paths = [base / name for base in (folder, root or Path.cwd())]
        return next((Source(name, path) for path in paths if os.path.isfile(path)), None)  # noqa: PTH113

    first, second = (within, on_disk) if is_container(table) else (on_disk, within)
    names = [as_text(cell).strip().replace("\\", "/") for cell in cells]
    return [
        None
        if name.lower() in MISSING
        else first(name) or second(name) or Source(name, folder / name)
        for name in names
    ]


def _endings(path: str) -> list[str]:
    steps = path.split("/")
    return ["/".join(steps[start:]) for start in range(len(steps))]


def _index_endings(folder: Path) -> dict[str, list[Source]]:
    index: dict[str, list[Source]] = {}
    for source in list_sources(folder):
        if (suffix := source.suffix) in IMAGE_SUFFIXES:
            for ending in _endings(source.name.casefold()):
                for key in (ending, ending.removesuffix(suffix)):
                    index.setdefault(key, []).append(source)
    return index
