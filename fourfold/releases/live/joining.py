"""Which label belongs to which prediction."""

import numpy as np
import pandas as pd

from .sheets import NO_KEY, Sheet


def joined(sheets: list[Sheet], target: str) -> tuple[pd.DataFrame, int]:
    """The predictions that have a label for `target`, and how many labels found none.

    `sheets` are in order of arrival. The columns are `model`, `sheet` and `row` of the prediction,
    and `label` with the sheet that `brought` it. The newest labels come last.
    """
    labels = [_labels(place, s, target) for place, s in enumerate(sheets) if target in s.labels]
    scored = [(place, s) for place, s in enumerate(sheets) if s.model and len(s["keys"])]
    if not labels or not scored:
        return pd.DataFrame(columns=["model"]), sum(map(len, labels))
    given = pd.concat(labels, ignore_index=True)
    is_own = given["brought"].isin([place for place, _ in scored])
    own, later = given.loc[is_own], given.loc[~is_own].drop(columns="row")
    # Only the predictions that some label is about are held in memory.
    wanted = np.unique(later["key"].to_numpy())
    predictions = pd.concat([_predictions(*each, wanted, target) for each in scored])
    matched = _by_key(later, predictions.loc[predictions["key"] != NO_KEY])
    pairs = pd.concat([own.assign(sheet=own["brought"]), matched]).drop(columns="key")
    found = pairs.merge(predictions, on=["sheet", "row"]).sort_values("brought", kind="stable")
    # A label may be corrected, and a row may be delivered twice.
    return found.drop_duplicates(["model", "identity"], keep="last"), len(later) - len(matched)


def _labels(place: int, sheet: Sheet, target: str) -> pd.DataFrame:
    coded, keys = sheet.labels_of(target), sheet["keys"]
    texts = pd.Series(coded.spread(coded.values, object), dtype=object)
    frame = pd.DataFrame({"brought": place, "row": range(len(keys)), "key": keys, "label": texts})
    return frame.loc[texts != ""]


def _predictions(place: int, sheet: Sheet, wanted: np.ndarray, target: str) -> pd.DataFrame:
    keys = sheet["keys"]
    rows = np.flatnonzero(np.isin(keys, wanted) | (target in sheet.labels))
    columns = {"row": rows, "key": keys[rows], "identity": sheet["identities"][rows]}
    return pd.DataFrame({"model": sheet.model, "sheet": place, **columns})


def _by_key(labels: pd.DataFrame, predictions: pd.DataFrame) -> pd.DataFrame:
    """A label is about its key's last prediction before it or, if it came first, the next."""
    parts, places = [], predictions[["key", "sheet", "row"]]
    for direction in ("backward", "forward"):
        found = pd.merge_asof(
            labels, places, left_on="brought", right_on="sheet", by="key", direction=direction
        )
        parts.append(found.dropna(subset="sheet").astype({"sheet": int, "row": int}))
        labels = labels.loc[found["sheet"].isna().to_numpy()]
    return pd.concat(parts)
