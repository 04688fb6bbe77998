import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.impute import SimpleImputer
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator
from small_pipelines import customers

import fourfold


@pytest.mark.parametrize("name", ["Classifier", "Regressor"])
def test_scikit_learns_own_checks(name):
    estimator = getattr(fourfold, name)(layers=0, epochs=10, learning_rate=0.1)
    results = check_estimator(estimator, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


def test_the_default_classifier_in_a_pipeline():
    features, labels = load_breast_cancer(return_X_y=True, as_frame=True)
    pipeline = make_pipeline(SimpleImputer(), fourfold.Classifier())
    assert cross_val_score(pipeline, features, labels.map({0: "ill", 1: "well"}), cv=2).min() > 0.92


def test_the_regressor_answers_in_the_targets_units():
    features, values = load_diabetes(return_X_y=True)
    regressor = fourfold.Regressor(kind="wide_deep", units=(np.int64(8),), epochs=np.int64(100))
    assert regressor.fit(features[:300], values[:300]).score(features[300:], values[300:]) > 0.3


def test_a_bad_parameter_is_named():
    with pytest.raises(fourfold.FourfoldError, match="optimizer can't be 'adm'"):
        fourfold.Classifier(optimizer="adm").fit([[0], [1]], [0, 1])


def test_a_frame_may_hold_categories_texts_and_blanks():
    frame, random = customers(400), np.random.default_rng(0)
    is_cross = random.random(400) < 0.3
    frame["note"] = [
        f"on call {number} the customer was {'very cross' if cross else 'quite content'} with us"
        for number, cross in enumerate(is_cross)
    ]
    frame["city"], frame["zone"] = frame["city"].astype("category"), pd.Categorical([1, 2] * 200)
    labels = np.where(is_cross, "cross", frame.pop("left"))
    frame.loc[::9, ["income", "city"]] = None
    fitted = fourfold.Classifier(epochs=20).fit(frame[:300], labels[:300])
    assert pickle.loads(pickle.dumps(fitted)).score(frame[300:], labels[300:]) > 0.8
    assert list(fitted.feature_names_in_) == list(frame)
    assert len(fitted.history_) <= 20 and fitted.model_.count_params()
