"""`predictions.csv`: what the model said of each test row."""

from pathlib import Path

import numpy as np
import pandas as pd

from ..bundle.writers import write_chunks
from .assessment import Assessment


def write_predictions(path: Path, assessment: Assessment) -> None:
    """In the order of the user's data, where `row` finds each one."""
    dataset, decision = assessment.dataset, assessment.decision
    order = np.argsort(assessment.split.test)
    test = assessment.test.take(order)
    columns = {"row": dataset.source_rows[assessment.split.test[order]]}
    if classes := dataset.schema.classes:
        labels = np.array([str(label) for label in classes], object)
        columns |= {"actual": labels[test.targets], "prediction": labels[test.chosen]}
        for place, label in enumerate(labels):
            columns[f"probability_{label}"] = test.predicted[:, place].astype(np.float32)
    else:
        columns |= {"actual": test.targets, "prediction": test.predicted}
        if decision.has_intervals:
            columns["prediction_low"], columns["prediction_high"] = decision.interval(
                test.predicted
            )
    write_chunks([pd.DataFrame(columns)], path)
