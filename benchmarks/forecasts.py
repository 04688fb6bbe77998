"""Forecasts from `fourfold add` to the answers, beside mlforecast and neuralforecast.

DATA is a folder with m4_hourly_train.csv.gz, m4_hourly_test.csv.gz, bikes.csv.gz and
transformer.csv.gz. PEERS is a Python with both peers installed. See docs/reference/forecasting.md.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from fourfold.core.disk import read_json
from fourfold.core.paths import PipelinePaths

from .commands import Finished, example_project, print_row, run

HORIZON, SEASON = 48, 24
M4 = ("--target", "value", "--forecast", HORIZON, "--time", "hour", "--series", "series")
LONE = {
    "bikes": ("--target", "cnt", "--time", "time", "--known", "holiday", "workingday"),
    "transformer": ("--target", "OT", "--time", "date"),
}


def built(root: Path, data: Path, *words: object) -> Finished:
    """The seconds include the forecast, which is left beside the project as answers.csv."""
    runs = [
        run("fourfold", "add", "it", "--data", data, *words, cwd=root),
        run("dvc", "repro", cwd=root),
    ]
    if "--known" not in words:
        runs.append(run("fourfold", "predict", "it", data, "-o", "../answers.csv", cwd=root))
    return Finished(sum(r.seconds for r in runs), max(r.peak_megabytes for r in runs), "")


def scores(train: pd.DataFrame, test: pd.DataFrame, answers: pd.DataFrame) -> list[str]:
    """As the M4 competition defines them."""
    both = test.merge(answers, on=["series", "hour"], how="left", validate="1:1")
    truth, said = both["value"].to_numpy(), both["prediction"].to_numpy()
    changes = train.groupby("series")["value"].diff(SEASON).abs()
    scales = both["series"].map(changes.groupby(train["series"]).mean()).to_numpy()
    misses = np.abs(truth - said)
    found = [
        f"{np.mean(misses / scales):.3f}",
        f"{np.mean(200 * misses / (truth + abs(said))):.1f}",
    ]
    if "prediction_low" not in both:
        return [*found, ""]
    return [
        *found,
        f"{both['value'].between(both.prediction_low, both.prediction_high).mean():.1%}",
    ]


def m4(arguments: argparse.Namespace) -> None:
    train, test = (pd.read_csv(arguments.data / f"m4_hourly_{n}.csv.gz") for n in ("train", "test"))
    if arguments.rehearse:
        train = train.drop((test := train.groupby("series").tail(HORIZON)).index)
    print_row("M4 hourly", "MASE", "sMAPE", "90% intervals held", "seconds")
    with example_project("empty") as root:
        train.to_csv(history := root.parent / "history.csv", index=False)

        def show(name: str, done: Finished) -> None:
            answers = pd.read_csv(root.parent / "answers.csv")
            print_row(name, *scores(train, test, answers), f"{done.seconds:.0f}")

        show("Fourfold", built(root, history, *M4, "--model", arguments.model))
        script = Path(__file__).with_name("forecast_peers.py")
        for peer in ("mlforecast", "nhits") if arguments.peers else ():
            show(peer, run(arguments.peers, "-P", script, peer, cwd=root.parent))


def lone(arguments: argparse.Namespace) -> None:
    for name, words in LONE.items():
        with example_project("empty") as root:
            done = built(root, arguments.data / f"{name}.csv.gz", *words, "--forecast", 24)
            found = read_json(PipelinePaths(root, "it").metrics)
        rivals = {rival: each["mase"] for rival, each in found["baselines"].items()}
        print_row(name, found["test"], found.get("network"), rivals, f"{done.seconds:.0f} s")


def growth(arguments: argparse.Namespace) -> None:
    """Copies of M4's series, each with its own size and noise."""
    train = pd.read_csv(arguments.data / "m4_hourly_train.csv.gz")
    random = np.random.default_rng(0)
    print_row("series", "rows", "seconds", "peak MB")
    for count in (1, 10):
        frame = pd.concat(
            train.assign(
                series=train["series"] + f"-{copy}",
                value=(train["value"] * random.normal(1 + copy, 0.01, len(train))).round(1),
            )
            for copy in range(count)
        )
        with example_project("empty") as root:
            frame.to_csv(history := root.parent / "history.csv", index=False)
            done = built(root, history, *M4)
        figures = frame["series"].nunique(), len(frame), done.seconds, done.peak_megabytes
        print_row(*(f"{each:,.0f}" for each in figures))


def main() -> None:
    parts = {part.__name__: part for part in (m4, lone, growth)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", metavar="DATA", type=lambda name: Path(name).resolve())
    parser.add_argument("--peers", type=Path, metavar="PEERS")
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--model", default="wide_deep", help="the family, for m4")
    parser.add_argument(
        "--rehearse", action="store_true", help="score on the end of M4's training file instead"
    )
    arguments = parser.parse_args()
    for name in arguments.parts:
        parts[name](arguments)


if __name__ == "__main__":
    main()
