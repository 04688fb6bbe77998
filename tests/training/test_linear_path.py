import numpy as np
import pytest
from made_examples import made

from fourfold.training import linear_path


@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_shards_answer_much_as_one_fit_does(monkeypatch, task):
    layout, examples = made("rnn", task, rows=900, ngrams=True)[-2:]
    weights = np.ones((len(examples), 1), np.float32)
    whole = linear_path.LinearPath(layout, examples, weights).logits(examples)
    monkeypatch.setattr(linear_path, "_SHARD_CELLS", 2000)
    shared = linear_path.LinearPath(layout, examples, weights).logits(examples)
    assert 0.01 < np.abs(shared - whole).mean() < 0.25 * np.abs(whole).mean()
