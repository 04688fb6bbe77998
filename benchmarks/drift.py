"""A drifting stream, retrained and gated every day, beside models of only its latest rows."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from fourfold.tasks.commands.release import release
from fourfold.tasks.machinery.runner import run_stage
from fourfold.tasks.machinery.versioning import stages_of
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import fourfold
from fourfold.core.paths import PipelinePaths
from fourfold.releases.locate import locate

from .commands import example_project, print_row, run

INPUTS = list("abcdef")
HISTORY_DAYS, WINDOWS = 30, (3, 7, 14)


def day_of(day: int, rows: int, degrees: float, seed: int = 0) -> pd.DataFrame:
    """The boundary turns by `degrees` a day. Three of the inputs say nothing."""
    random = np.random.default_rng([seed, day])
    frame = pd.DataFrame(random.normal(size=(rows, len(INPUTS))).round(3), columns=INPUTS)
    angle = np.radians(degrees * day)
    logits = 3 * (frame["a"] * np.cos(angle) + frame["b"] * np.sin(angle)) + frame["c"] / 2
    date = pd.Timestamp("2025-01-01") + pd.Timedelta(days=day)
    return frame.assign(day=date.date(), y=(logits > random.logistic(size=rows)).astype(int))


def best_of_recent(days: list[pd.DataFrame], live: pd.DataFrame) -> list[float]:
    """A line, which is the true form, and boosted trees, each on several windows."""
    scores = []
    for window in WINDOWS:
        rows = pd.concat(days[-window:])
        for model in (LogisticRegression(), HistGradientBoostingClassifier(max_depth=3)):
            chances = model.fit(rows[INPUTS], rows["y"]).predict_proba(live[INPUTS])[:, 1]
            scores.append(roc_auc_score(live["y"], chances))
    return scores


def retrain(root: Path) -> bool:
    """What a scheduled retrain does, in this process."""
    with stages_of(root, ["stream"]) as stages:
        for stage in stages:
            stage.reproduce(run_stage)
    return release(PipelinePaths(root, "stream")).released


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=30)
    parser.add_argument("--rows", type=int, default=200, help="a day")
    parser.add_argument("--degrees", type=float, default=3, help="a day")
    arguments = parser.parse_args()
    days = [day_of(day, arguments.rows, arguments.degrees) for day in range(HISTORY_DAYS)]
    print_row("day", "released", "its live ROC AUC", "the best on recent rows")
    gaps = []
    with example_project("empty") as root:
        table = root / "data" / "raw" / "stream.csv"
        pd.concat(days).to_csv(table, index=False)
        run("fourfold", "add", "stream", "--data", table, "--target", "y", cwd=root)
        for day in range(HISTORY_DAYS, HISTORY_DAYS + arguments.days):
            pd.concat(days).to_csv(table, index=False)
            is_new = retrain(root)
            live = day_of(day, 20_000, arguments.degrees, seed=1)  # enough to leave no luck
            answers = fourfold.load(locate("stream@released", root)).predict(live)
            ours = roc_auc_score(live["y"], answers["probability_1"])
            gaps.append((best := max(best_of_recent(days, live))) - ours)
            print_row(day, "yes" * is_new, f"{ours:.3f}", f"{best:.3f}")
            days.append(day_of(day, arguments.rows, arguments.degrees))
    print(f"Behind by {np.mean(gaps):.3f} on average, and by {max(gaps):.3f} at most.")


if __name__ == "__main__":
    main()
