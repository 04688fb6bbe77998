"""One prediction from raw input, in Python and over HTTP, against Keras with scikit-learn."""

import io
import json
import time
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

import fourfold

from . import serving_rival as rival
from .serving_setup import (
    PIPELINES,
    RAW,
    RIVAL,
    build_models,
    bundle_of,
    connect,
    post,
    serve_command,
    serving,
)

INPUTS = 20
ROUNDS = 3
METHODS = ("predict", "predict_on_batch")


def compare(title: str, calls: list[Callable[[Any], Any]], inputs: list[Any]) -> None:
    """Median times of Fourfold and of each Keras method, which take turns on the same inputs."""
    times: list[list[float]] = [[] for _ in calls]
    for _ in range(ROUNDS):
        for call, own in zip(calls, times, strict=True):
            call(inputs[0])
            for given in inputs:
                start = time.perf_counter()
                call(given)
                own.append(time.perf_counter() - start)
    ours, *theirs = (1000 * np.median(own) for own in times)
    others = "".join(f"{ms:14.2f} ms{ms / ours:6.1f}x" for ms in theirs)
    print(f"{title:<34}{ours:6.2f} ms{others}", flush=True)


def png(pixels: np.ndarray) -> bytes:
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def in_python(name: str, churn: pd.DataFrame, columns: Any) -> None:
    predictor = fourfold.load(bundle_of(name))
    model, kind = rival.load_model(bundle_of(name) / "model.keras"), name.partition("_")[0]
    if kind == "table":
        prepare = rival.prepare_rows(columns)
        cases = {
            ", a record": [[row] for row in churn.head(INPUTS).to_dict("records")],
            ", a DataFrame": [churn.iloc[[row]] for row in range(INPUTS)],
        }
    elif kind == "text":
        texts = pd.read_csv(RAW / "reviews.csv")["review"].tolist()
        encoder = predictor.encoder
        length = encoder.transform(encoder.read(" ".join(texts[:50])))["tokens"].shape[1]
        prepare = rival.prepare_text(texts, model, encoder.layout.arrays, length)
        cases = {"": texts[:INPUTS]}
    else:
        prepare = rival.prepare_image
        cases = {"": list(map(png, np.load(RAW / "clothes.npz")["x"][:INPUTS]))}
    calls = [
        predictor.predict,
        lambda given: model.predict(prepare(given), verbose=0),
        lambda given: model.predict_on_batch(prepare(given)),
    ]
    for form, inputs in cases.items():
        compare(name + form, calls, inputs)


def over_http(name: str, churn: pd.DataFrame) -> None:
    keras_file = str(bundle_of(name) / "model.keras")
    rivals = [[*RIVAL, "serve", keras_file, str(RAW / "churn.csv"), method] for method in METHODS]
    bodies = [json.dumps({"rows": [row]}).encode() for row in churn.head(INPUTS).to_dict("records")]

    def ask(connection: Any, body: bytes) -> None:
        status, _ = post(connection, body)
        assert status == 200

    with ExitStack() as stack:
        ports = [stack.enter_context(serving(each))[0] for each in [serve_command(name), *rivals]]
        compare(f"{name}, HTTP", [partial(ask, connect(port)) for port in ports], bodies)


def main() -> None:
    build_models()
    warnings.filterwarnings("ignore", ".*was passed an input with a mask")
    churn = pd.read_csv(RAW / "churn.csv")
    columns = rival.fit_columns(RAW / "churn.csv")
    print(f"{'':<34}{'Fourfold':>9}{'model.predict':>24}{'predict_on_batch':>24}")
    for name in PIPELINES:
        in_python(name, churn, columns)
    over_http("table_default", churn)


if __name__ == "__main__":
    main()
