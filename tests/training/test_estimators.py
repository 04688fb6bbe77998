import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.impute import SimpleImputer
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import fourfold


@pytest.mark.parametrize("name", ["Classifier", "Regressor"])
def test_scikit_learns_own_checks(name):
    estimator = getattr(fourfold, name)(layers=1, units=8, epochs=10, learning_rate=0.03)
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
