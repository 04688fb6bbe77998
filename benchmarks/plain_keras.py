"""The textbook recipes as people write them by hand. Prints its timings and score as JSON."""

import argparse
import json
import time
from collections import Counter
from pathlib import Path
from typing import Any

import keras
import numpy as np
import pandas as pd
from keras import layers
from sklearn.preprocessing import StandardScaler

Parts = list[np.ndarray]  # training inputs, test inputs, training targets, test targets


def churn_table(raw: Path) -> tuple[np.ndarray, np.ndarray]:
    frame = pd.read_csv(raw / "churn.csv").drop(columns=["RowNumber", "CustomerId", "Surname"])
    frame["Gender"] = frame["Gender"] == "Male"
    targets = frame.pop("Exited").to_numpy()
    return pd.get_dummies(frame).to_numpy("float32"), targets


def standardised(features: np.ndarray, targets: np.ndarray, split: Path) -> Parts:
    """Takes the rows that Fourfold did, validation rows first, so that the scores compare."""
    rows = np.load(split)
    scaled = StandardScaler().fit(features[rows["train"]]).transform(features)
    train, test = np.concatenate([rows["validation"], rows["train"]]), rows["test"]
    return [scaled[train], scaled[test], targets[train], targets[test]]


def dense_classifier(units: int, depth: int) -> keras.Model:
    hidden = [layers.Dense(units, "relu") for _ in range(depth)]
    return keras.Sequential([keras.Input((12,)), *hidden, layers.Dense(1, "sigmoid")])


def ann(raw: Path) -> tuple[Parts, keras.Model, dict[str, Any]]:
    options = {"optimizer": "adam", "loss": "binary_crossentropy", "metrics": ["accuracy"]}
    return standardised(*churn_table(raw), raw / "ann.npz"), dense_classifier(6, 2), options


def wide_deep(raw: Path) -> tuple[Parts, keras.Model, dict[str, Any]]:
    frame = pd.read_csv(raw / "california_housing.csv")
    targets = frame.pop("MedHouseVal").to_numpy()
    features = keras.Input((8,))
    deep = layers.Dense(30, "relu")(layers.Dense(30, "relu")(features))
    model = keras.Model(features, layers.Dense(1)(layers.Concatenate()([features, deep])))
    options = {"optimizer": keras.optimizers.SGD(0.001), "loss": "mse", "metrics": ["mse", "mae"]}
    return standardised(frame.to_numpy("float32"), targets, raw / "wide_deep.npz"), model, options


def rnn(raw: Path) -> tuple[Parts, keras.Model, dict[str, Any]]:
    frame = pd.read_parquet(raw / "imdb.parquet").sample(frac=1, random_state=42)
    words = frame["review"].str.lower().str.findall(r"[\w']+")
    is_train = (frame["split"] == "train").to_numpy()
    counts = Counter(word for review in words[is_train] for word in review)
    ids = {word: place + 2 for place, (word, _) in enumerate(counts.most_common(9_998))}
    tokens = keras.utils.pad_sequences([[ids.get(w, 1) for w in review] for review in words], 500)
    targets = (frame["sentiment"] == "positive").to_numpy("int32")
    model = keras.Sequential(
        [layers.Embedding(10_000, 128), layers.SimpleRNN(128, "relu"), layers.Dense(1, "sigmoid")]
    )
    optimizer = keras.optimizers.Adam(global_clipnorm=1.0)
    options = {"optimizer": optimizer, "loss": "binary_crossentropy", "metrics": ["accuracy"]}
    parts = [tokens[is_train], tokens[~is_train], targets[is_train], targets[~is_train]]
    return parts, model, options


def cnn(raw: Path) -> tuple[Parts, keras.Model, dict[str, Any]]:
    saved = np.load(raw / "fashion_mnist.npz")
    images = [saved[name][..., None] / np.float32(255) for name in ("x_train", "x_test")]
    model = keras.Sequential(
        [
            layers.Conv2D(32, 3, activation="relu"),
            layers.MaxPooling2D(),
            layers.Flatten(),
            layers.Dense(300, "relu"),
            layers.Dense(100, "relu"),
            layers.Dense(10, "softmax"),
        ]
    )
    options = {
        "optimizer": "sgd",
        "loss": "sparse_categorical_crossentropy",
        "metrics": ["accuracy"],
    }
    return [*images, saved["y_train"], saved["y_test"]], model, options


RECIPES = {"ann": ann, "wide_deep": wide_deep, "rnn": rnn, "cnn": cnn}


def timed_fit(model: keras.Model, *data: Any, **options: Any) -> list[float]:
    """Each epoch's seconds."""
    ends = [time.perf_counter()]
    clock = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: ends.append(time.perf_counter()))
    model.fit(*data, verbose=0, callbacks=[clock, *options.pop("callbacks", [])], **options)
    return np.diff(ends).tolist()


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("recipe", choices=RECIPES)
    parser.add_argument("raw", type=Path)
    parser.add_argument("flags", type=json.loads)
    for name in ("epochs", "seed", "validation_rows"):
        parser.add_argument(name, type=int)
    arguments = parser.parse_args()
    keras.utils.set_random_seed(arguments.seed)
    (inputs, test_inputs, targets, test_targets), model, options = RECIPES[arguments.recipe](
        arguments.raw
    )
    model.compile(**options, **arguments.flags)
    held = arguments.validation_rows
    stop = keras.callbacks.EarlyStopping(patience=5, restore_best_weights=True)
    epochs = timed_fit(
        model,
        inputs[held:],
        targets[held:],
        batch_size=32,
        epochs=arguments.epochs,
        validation_data=(inputs[:held], targets[:held]),
        callbacks=[stop] if arguments.recipe == "rnn" else [],
    )
    score = model.evaluate(test_inputs, test_targets, batch_size=256, verbose=0, return_dict=True)
    print(json.dumps({"epochs": epochs, "score": score[options["metrics"][0]]}))


if __name__ == "__main__":
    main()
