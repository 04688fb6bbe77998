"""The curves for `dvc plots`: a CSV file each, named `Y_by_X.csv`.

A stage in `dvc.yaml` can't know which curves a pipeline has. So each file holds its own title and
axis names, and one template reads them from there.
"""

import re
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from ..core.charts import Curve
from ..core.disk import write_text
from ..core.wording import METRIC_NAMES, capitalised, shortened
from .assessment import Assessment

Lines = dict[str, Curve]  # that share a plot, by name

_TITLES = {
    "loss_by_epoch": "training and validation loss",
    "true_positive_rate_by_false_positive_rate": "ROC curve",
    "precision_by_recall": "precision and recall",
    "observed_share_by_probability": "calibration",
    "mean_residual_by_prediction": "residuals",
    "share_of_rows_by_absolute_error": "size of the errors",
}
_AXES = METRIC_NAMES | {
    "step": "steps ahead",
    "probability": "predicted probability",
    "mean_residual": "mean of actual less predicted",
    "share_of_rows": "share of rows within it",
}


def write_plots(folder: Path, assessments: list[Assessment], history: pd.DataFrame) -> None:
    write_curves(folder, loss_curves(history))
    for place, each in enumerate(assessments, 1):
        target = each.judge.target
        # A column's name may be no file's.
        own = (f"target_{place}_", target.name) if len(assessments) > 1 else ()
        write_curves(folder, target.curves(each.test), *own)


def loss_curves(history: pd.DataFrame) -> dict[str, Curve | Lines]:
    lines = {
        rows: Curve(history["epoch"].to_numpy(), history[column].to_numpy())
        for rows, column in {"training": "loss", "validation": "val_loss"}.items()
        if column in history
    }
    return {"loss_by_epoch": lines}


def write_curves(
    folder: Path, curves: Mapping[str, Curve | Lines], prefix: str = "", target: str = ""
) -> None:
    # DVC puts the cells into a script as they are.
    target = shortened(re.sub(r"[^\w .%()/+-]", " ", target), 30)
    subject = f"{folder.parent.name} ({target})" if target else folder.parent.name
    for name, drawn in curves.items():
        y_name, x_name = (_AXES.get(each, each.replace("_", " ")) for each in name.split("_by_"))
        title = f"{subject}: {_TITLES.get(name, f'{y_name} by {x_name}')}"
        about = f"{title},{capitalised(x_name)},{capitalised(y_name)}"
        rows = [
            f"{about},{line},{x:.6g},{y:.6g}\n"
            for line, curve in (drawn if isinstance(drawn, dict) else {"test": drawn}).items()
            for x, y in zip(*curve, strict=True)
        ]
        write_text(
            folder / f"{prefix}{name}.csv", "".join(["title,x_name,y_name,rows,x,y\n", *rows])
        )
