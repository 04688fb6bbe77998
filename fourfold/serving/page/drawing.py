"""The page's figures, as HTML in which a user's text stays text."""

import io
import re
from base64 import b64encode
from collections.abc import Sequence
from html import escape

import numpy as np
from PIL import Image, ImageDraw

from ...core.charts import Chart
from ...core.wording import code_span, figure
from ...data.encoder import Encoder
from ...features.feature import Reason
from ...features.tokenizer import tokenize
from ...model.reasons import subject
from ...targets.target import Headline

TOWARDS, AGAINST, _PLAIN = "#2563eb", "#ea580c", "#64748b"
# However long the form, the answer stays in sight. Streamlit stacks columns up to 640 pixels.
STYLE = """<style>
[data-testid=stMainBlockContainer] {padding-top: 3rem}
[data-part=answer-bar] {display: none}
@media (min-width: 641px) {
  div:has(> .st-key-answer) {position: sticky; top: 4rem}
  .st-key-answer {max-height: calc(100vh - 5rem); overflow-y: auto}
}
@media (max-width: 640px) {
  [data-part=answer-bar] {
    display: flex; flex-wrap: wrap; gap: 0 1.5rem; position: fixed; inset: auto 0 0; z-index: 99;
    max-height: 7rem; overflow: auto; overflow-wrap: anywhere; padding: .6rem 1rem;
    background: #1e293b; color: white; font-weight: 600
  }
}
</style>"""
_PICTURE_SIDE = 288
_MOST_MARKED_CHARACTERS = 20_000


def as_label(text: str) -> str:
    """Streamlit reads a label as Markdown, which could style it or fetch a picture."""
    is_plain = re.fullmatch(r"[^\W_]+([ _-][^\W_]+)*", text)
    return text if is_plain else code_span(text)


def paragraphs(part: str, texts: list[str]) -> str:
    lines = (f'<p style="margin:0 0 .3rem">{escape(text)}</p>' for text in texts)
    return f'<div data-part="{part}" style="overflow-wrap:anywhere">{"".join(lines)}</div>'


def headlines(by_target: dict[str, Headline]) -> str:
    each = (
        f'<div><div style="opacity:.7">Predicted {escape(target)}</div>'
        '<div data-part="prediction" style="font-size:2.2rem;font-weight:600;line-height:1.2">'
        f'{escape(shown.answer)}</div><div style="opacity:.7">{escape(shown.detail)}</div></div>'
        for target, shown in by_target.items()
    )
    style = "display:flex;flex-wrap:wrap;gap:.75rem 2.5rem;overflow-wrap:anywhere"
    return f'<div style="{style}">{"".join(each)}</div>'


def answer_bar(answers: list[str]) -> str:
    """It repeats the answer at the foot of a phone's screen, where the form comes first."""
    lines = "".join(f"<div>{escape(answer)}</div>" for answer in answers)
    return f'<div data-part="answer-bar" aria-hidden="true">{lines}</div>'


def notice(text: str, *, role: str = "alert") -> str:
    return (
        f'<div role="{role}" style="padding:.75rem 1rem;border-radius:.5rem;overflow-wrap:anywhere;'
        f'background:{AGAINST if role == "alert" else _PLAIN}22">{escape(text)}</div>'
    )


def legend(meanings: tuple[str, str]) -> str:
    keys = (
        f'<span style="margin-right:1rem"><span style="color:{colour}">■</span> '
        f"{escape(meaning)}</span> "
        for colour, meaning in zip((TOWARDS, AGAINST), meanings, strict=True)
    )
    style = "font-size:.875rem;margin:.25rem 0 .5rem;overflow-wrap:anywhere"
    return f'<div data-part="legend" style="{style}">{"".join(keys)}</div>'


def chart_figure(chart: Chart) -> str:
    """With no viewBox the plot takes the width that there is, and its words keep their size."""
    picture = (
        '<svg xmlns="http://www.w3.org/2000/svg" font-family="system-ui, sans-serif" '
        'font-size="12"><rect width="100%" height="100%" fill="white"/><svg x="14%" y="12" '
        f'width="83%" height="240" overflow="visible">{chart.svg()}</svg></svg>'
    )
    return (
        f'<div style="font-weight:600;overflow-wrap:anywhere">{escape(chart.title)}</div>'
        f'<img alt="{escape(chart.title)}" style="width:100%;height:300px" '
        f'src="data:image/svg+xml;base64,{b64encode(picture.encode()).decode()}">'
        f'<div style="opacity:.7;font-size:.875rem">{escape(chart.note)}</div>'
    )


def probability_bars(probabilities: Sequence[tuple[str, float]]) -> str:
    bars = [(label, 0.0, share, _PLAIN, percent(share)) for label, share in probabilities]
    return _bars("probabilities", bars)


def percent(share: float) -> str:
    """Never rounded to certainty."""
    return ">99.9%" if share > 0.999 else "<0.1%" if share < 0.001 else f"{share:.1%}"


def reason_bars(encoder: Encoder, reasons: list[Reason], *, in_points: bool) -> str:
    """Bars to either side of one line."""
    effects = [0, *(reason["effect"] for reason in reasons)]
    low, span = min(effects), max(effects) - min(effects)
    bars = [
        (
            subject(encoder, reason),
            (min(reason["effect"], 0) - low) / span,
            abs(reason["effect"]) / span,
            _colour(reason),
            _points(reason["effect"])
            if in_points
            else figure(reason["effect"], like=span, signed=True),
        )
        for reason in reasons
    ]
    return _bars("reasons", bars)


def _points(effect: float) -> str:
    """A change of probability, on the scale of the percentages beside it."""
    return f"{100 * effect:+.1f}" if abs(effect) >= 0.0005 else "about 0"


def _bars(part: str, bars: list[tuple[str, float, float, str, str]]) -> str:
    rows = "".join(
        f'<div style="overflow-wrap:anywhere">{escape(label)}</div>'
        '<div style="background:#8881;border-radius:3px"><div style="height:1rem;border-radius:3px;'
        f'margin-left:{start:.1%};width:{length:.1%};background:{colour}"></div></div>'
        f'<div style="text-align:right;font-variant-numeric:tabular-nums">{escape(figure)}</div>'
        for label, start, length, colour, figure in bars
    )
    return (
        f'<div data-part="{part}" style="display:grid;grid-template-columns:2fr 2fr 4.5rem;'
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
