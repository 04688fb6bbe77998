"""What a user would write instead: the same Keras network behind scikit-learn preprocessing.

    python serving_rival.py predict MODEL.keras TRAINING.csv INPUT.csv OUTPUT.csv
    python serving_rival.py serve MODEL.keras TRAINING.csv METHOD

The preprocessing is fitted at the start, on so few rows that it costs no more than loading it.
"""

import io
import os
import socket
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

Prepare = Callable[[Any], dict[str, np.ndarray]]


def load_model(path: Any) -> Any:
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
    import keras

    return keras.saving.load_model(path, compile=False)


def fit_columns(training: Any) -> Any:
    from sklearn.compose import ColumnTransformer
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    frame = pd.read_csv(training, nrows=100)
    categories = ["Geography", "Gender"]
    numbers = [name for name in frame.columns[3:-1] if name not in categories]
    one_hot = OneHotEncoder(drop="if_binary", sparse_output=False)
    steps = [("numbers", StandardScaler(), numbers), ("categories", one_hot, categories)]
    return ColumnTransformer(steps).fit(frame)


def prepare_rows(columns: Any) -> Prepare:
    return lambda rows: {"features": columns.transform(pd.DataFrame(rows)).astype(np.float32)}


def prepare_text(texts: list[str], model: Any, sizes: dict[str, int], length: int) -> Prepare:
    from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer

    counter = CountVectorizer(max_features=sizes["tokens"] - 2).fit(texts)
    words, ids = counter.build_analyzer(), counter.vocabulary_
    hasher = HashingVectorizer(n_features=sizes.get("ngrams", 1), ngram_range=(1, 2))

    def prepare(text: str) -> dict[str, np.ndarray]:
        # One width for all, as `pad_sequences` gives, so that Keras traces the network once.
        tokens = [ids.get(word, -1) + 2 for word in words(text)][-length:]
        inputs = {"tokens": np.array([tokens + [0] * (length - len(tokens))], np.int32)}
        if len(model.inputs) > 1:
            hashes = hasher.transform([text]).indices[:2048]
            inputs["ngrams"] = np.pad(hashes, (0, 2048 - len(hashes)))[None]
        return inputs

    return prepare


def prepare_image(content: bytes) -> dict[str, np.ndarray]:
    from PIL import Image

    image = Image.open(io.BytesIO(content)).convert("L").resize((28, 28))
    return {"pixels": np.asarray(image)[None, ..., None]}


def predict(model_path: str, training: str, source: str, target: str) -> None:
    frame = pd.read_csv(source)
    inputs = prepare_rows(fit_columns(training))(frame)
    positive = load_model(model_path).predict(inputs, batch_size=4096, verbose=0)[:, 0]
    frame = frame.assign(
        prediction=(positive > 0.5).astype(int), probability_0=1 - positive, probability_1=positive
    )
    frame.to_csv(target, index=False)


def serve(model_path: str, training: str, method: str) -> None:
    import uvicorn
    from fastapi import FastAPI

    model, prepare, api = load_model(model_path), prepare_rows(fit_columns(training)), FastAPI()
    options = {"verbose": 0} if method == "predict" else {}

    @api.post("/predict")
    async def answer(body: dict[str, Any]) -> dict[str, Any]:
        positive = getattr(model, method)(prepare(body["rows"]), **options)[:, 0].tolist()
        return {"predictions": [{"prediction": int(p > 0.5), "probability_1": p} for p in positive]}

    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print(f"127.0.0.1:{listener.getsockname()[1]}", flush=True)
    uvicorn.Server(uvicorn.Config(api, log_level="error")).run([listener])


if __name__ == "__main__":
    {"predict": predict, "serve": serve}[sys.argv[1]](*sys.argv[2:])
