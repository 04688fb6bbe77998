import pytest
from small_pipelines import build, customers

from fourfold.core.errors import FourfoldError

STEPS = ("configure", "ingest", "split", "encode", "tune")
ANN = {"kind": "ann"}


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        (
            {"data": {"image_size": 32}},
            "data.image_size has no effect, since no column holds images",
        ),
        ({"data": {"sheet": "2024"}}, "data.sheet has no effect"),
        ({"data": {"day_first": True}}, "data.day_first has no effect"),
        ({"data": {"drop": "age", "keep": "age"}}, "data.keep has no effect on 'age'"),
        ({"data": {"drop": "city", "types": {"city": "text"}}}, "data.types has no effect"),
        ({"data": {"task": {"lfet": "tags"}}}, "'lfet', which is no target. Did you mean 'left'"),
        ({"data": {"types": {"age": "numbr"}}}, "Did you mean 'number'"),
        ({"encode": {"vocabulary": 100}}, "encode.vocabulary has no effect, since no column"),
        ({"data": {"text": "city"}, "encode": {"max_length": 9}}, "only an rnn reads"),
        ({"encode": {"scale_target": False}}, "no target is an amount"),
        ({"encode": {"crosses": True}}, "encode.crosses has no effect"),
        ({"model": {"kind": "rnn", "units": 4}, "encode": {"ngrams": True}}, "without model.wide"),
        ({"model": ANN | {"layers": 0, "dropout": 0.1}}, "model.dropout has no effect"),
        (
            {"model": {"kind": "wide_deep", "layers": 1, "join_first_layer": True}},
            "no second layer",
        ),
        ({"split": {"validation": 0}, "train": {"patience": 3}}, "train.patience has no effect"),
        ({"tune": {"method": "random", "trials": 5}}, "tune.method has no effect"),
        (
            {"split": {"validation": 0}, "tune": {"space": {"train": {"patience": [1, 2]}}}},
            "tune.space.train.patience has no effect",
        ),
    ],
    ids=str,
)
def test_the_setting_is_refused_before_training(sections, message, tmp_path):
    with pytest.raises(FourfoldError, match=f"params.yaml:1: .*{message}"):
        build(tmp_path, customers(100), steps=STEPS, **sections)


def test_a_share_of_test_rows_is_refused_where_the_data_names_them(tmp_path):
    frame = customers(100).assign(part=["train", "train", "train", "test"] * 25)
    with pytest.raises(FourfoldError, match=r"split\.test has no effect"):
        build(tmp_path, frame, steps=STEPS, split={"column": "part", "test": 0.3})
