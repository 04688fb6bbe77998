"""The page's figures, as HTML in which a user's text stays text."""

import io
import re
from collections.abc import Sequence
from html import escape

import numpy as np
from PIL import Image, ImageDraw

from ...core.wording import code_span
from ...data.encoder import Encoder
from ...features.feature import Reason
from ...features.tokenizer import tokenize
from ...model.reasons import amount, subject

TOWARDS, AGAINST = "#2563eb", "#ea580c"
_PICTURE_SIDE = 288
_MOST_MARKED_CHARACTERS = 20_000


def as_label(text: str) -> str:
    """Streamlit reads a label as Markdown, which could style it or fetch a picture."""
    is_plain = re.fullmatch(r"[^\W_]+([ _-][^\W_]+)*", text)
    return text if is_plain else code_span(text)


def headline(target: str, answer: str, detail: str) -> str:
    return (
        f'<div style="opacity:.7">Predicted {escape(target)}</div>'
        '<div data-part="prediction" style="font-size:2.4rem;font-weight:600;line-height:1.2;'
        f'overflow-wrap:anywhere">{escape(answer)}</div>'
        f'<div style="opacity:.7">{escape(detail)}</div>'
    )


def notice(text: str) -> str:
    return (
        f'<div role="alert" style="padding:.75rem 1rem;border-radius:.5rem;'
        f'background:{AGAINST}22;overflow-wrap:anywhere">{escape(text)}</div>'
    )


def probability_bars(probabilities: Sequence[tuple[str, float]]) -> str:
    bars = [(label, 0.0, share, TOWARDS, percent(share)) for label, share in probabilities]
    return _bars("probabilities", bars)


def percent(share: float) -> str:
    """Never rounded to certainty."""
    return ">99.9%" if share > 0.999 else "<0.1%" if share < 0.001 else f"{share:.1%}"


def reason_bars(encoder: Encoder, reasons: list[Reason]) -> str:
    """Bars to either side of one line."""
    effects = [0, *(reason["effect"] for reason in reasons)]
    low, span = min(effects), max(effects) - min(effects)
    bars = [
        (
            subject(encoder, reason),
            (min(reason["effect"], 0) - low) / span,
            abs(reason["effect"]) / span,
            _colour(reason),
            amount(reason),
        )
        for reason in reasons
    ]
    return _bars("reasons", bars)


def _bars(part: str, bars: list[tuple[str, float, float, str, str]]) -> str:
    rows = "".join(
        f'<div style="overflow-wrap:anywhere">{escape(label)}</div>'
        '<div style="background:#8881;border-radius:3px"><div style="height:1rem;border-radius:3px;'
        f'margin-left:{start:.1%};width:{length:.1%};background:{colour}"></div></div>'
        f'<div style="text-align:right;font-variant-numeric:tabular-nums">{escape(figure)}</div>'
        for label, start, length, colour, figure in bars
    )
    return (
        f'<div data-part="{part}" style="display:grid;grid-template-columns:2fr 3fr 4.5rem;'
        f'gap:.4rem .75rem;align-items:center">{rows}</div>'
    )


def _colour(reason: Reason) -> str:
    return TOWARDS if reason["effect"] > 0 else AGAINST


def marked_text(text: str, reasons: list[Reason]) -> str:
    colours = {reason["name"]: _colour(reason) for reason in reasons}

    def marked(piece: str) -> str:
        if colour := next((colours[word] for word in tokenize(piece) if word in colours), None):
            return f'<mark style="background:{colour}40;color:inherit">{escape(piece)}</mark>'
        return escape(piece)

    pieces = re.split(r"(\w+(?:['\u2019]\w+)?|\W)", text[:_MOST_MARKED_CHARACTERS])
    return (
        '<div style="white-space:pre-wrap;overflow-wrap:anywhere;max-height:20rem;overflow:auto">'
        f"{''.join(map(marked, pieces))}</div>"
    )


def marked_image(pixels: np.ndarray, reasons: list[Reason]) -> bytes:
    """The pixels that the network saw, enlarged, with a frame round each region."""
    image = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels).convert("RGB")
    scale = _PICTURE_SIDE / max(image.size)
    width, height = (max(1, round(side * scale)) for side in image.size)
    image = image.resize((width, height), Image.Resampling.NEAREST)
    pen = ImageDraw.Draw(image)
    for reason in reasons:
        box = np.multiply(reason["value"], [width - 1, height - 1] * 2).tolist()
        pen.rectangle(box, outline="white", width=5)
        pen.rectangle(box, outline=_colour(reason), width=3)
    image.save(file := io.BytesIO(), "PNG")
    return file.getvalue()
