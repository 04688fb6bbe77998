"""The test rows on which the model was furthest off."""

import base64
import io
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..evaluation.assessment import Assessment
from ..evaluation.cells import cell_text
from ..evaluation.metrics import row_losses
from ..evaluation.wording import figure, shortened

_SHOWN = {"table": 10, "text": 6, "image": 14}
_LONGEST = {"table": 24, "text": 420}
_THUMBNAIL = (160, 160)


@dataclass(frozen=True)
class Mistake:
    source: str
    actual: str
    predicted: str
    confidence: str
    inputs: dict[str, str]
    picture: str


def worst_mistakes(assessment: Assessment, columns: list[str]) -> list[Mistake]:
    dataset, test = assessment.dataset, assessment.test
    kind, classes = dataset.schema.kind, dataset.schema.classes
    wrong = np.flatnonzero(test.chosen != test.targets)
    worst = wrong[np.argsort(-row_losses(test)[wrong], kind="stable")[: _SHOWN[kind]]]
    if not len(worst):
        return []
    rows = assessment.split.test[worst]
    raw = dataset.raw(rows)

    def written(answer: Any) -> str:
        return shortened(classes[int(answer)], 40) if classes else figure(answer)

    return [
        Mistake(
            source=shortened(dataset.source_rows[row], 60),
            actual=written(test.targets[at]),
            predicted=written(test.chosen[at]),
            confidence=f"{min(test.predicted[at, test.chosen[at]], 0.999):.1%}" if classes else "",
            inputs={
                name: shortened(cell_text(raw[name].iloc[place]), _LONGEST[kind])
                for name in columns
            }
            if isinstance(raw, pd.DataFrame)
            else {},
            picture=_picture(raw[place]) if isinstance(raw, np.ndarray) else "",
        )
        for place, (at, row) in enumerate(zip(worst.tolist(), rows, strict=True))
    ]


def data_address(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def _picture(pixels: np.ndarray) -> str:
    from PIL import Image

    image = Image.fromarray(pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., 0])
    image.thumbnail(_THUMBNAIL)
    image.save(content := io.BytesIO(), "PNG")
    return data_address(content.getvalue(), "image/png")
