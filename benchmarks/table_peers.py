"""A peer with its defaults, from train.csv and test.csv to answers.csv. It needs no Fourfold."""

import sys

import pandas as pd


def catboost(train: pd.DataFrame, test: pd.DataFrame, target: str, task: str) -> pd.DataFrame:
    from catboost import CatBoostClassifier, CatBoostRegressor

    names = test.select_dtypes(exclude=["number", "bool"]).columns.tolist()
    blanks = dict.fromkeys(names, "")
    model = (CatBoostRegressor if task == "regression" else CatBoostClassifier)(verbose=0)
    model.fit(train[test.columns].fillna(blanks), train[target], cat_features=names)
    if task == "regression":
        return pd.DataFrame({"prediction": model.predict(test.fillna(blanks))})
    chances = model.predict_proba(test.fillna(blanks))
    return pd.DataFrame(chances, columns=model.classes_).add_prefix("probability_")


def autogluon(train: pd.DataFrame, test: pd.DataFrame, target: str, task: str) -> pd.DataFrame:
    """It is told the task and the score that it will be judged by."""
    from autogluon.tabular import TabularPredictor

    metric = {"regression": "rmse", "binary": "roc_auc", "multiclass": "log_loss"}[task]
    model = TabularPredictor(target, task, metric, verbosity=0).fit(train)
    print(model.model_names(), model.model_failures().shape[0], "failed")
    if task == "regression":
        return model.predict(test).to_frame("prediction")
    return model.predict_proba(test).add_prefix("probability_")


if __name__ == "__main__":
    peer, target, task = sys.argv[1:]
    answer = {"catboost": catboost, "autogluon": autogluon}[peer]
    answers = answer(pd.read_csv("train.csv"), pd.read_csv("test.csv"), target, task)
    answers.to_csv("answers.csv", index=False)
