import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fourfold.features.tokenizer import tokenize

WORDS = ["the", "film", "was", "good", "bad", "not", "plot", "very", "and", "slow"]
RANDOM = np.random.default_rng(0)
REVIEWS = [" ".join(RANDOM.choice(WORDS, 4 + i % 20)) for i in range(60)]


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("Don’t go!?", ["don't", "go", "!", "?"]),
        ("Good.<br /><a href='x'>Link</a> &amp; more", ["good", ".", "link", "&", "more"]),
        ("a<b and c>d", ["a", "<", "b", "and", "c", ">", "d"]),
        ("STRASSE Straße ＣＡＦÉ cafe\u0301", ["strasse", "strasse", "café", "café"]),
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
        ("我爱NLP 😀", ["我", "爱", "nlp", "😀"]),
        ("call 07700900123", ["call", "00000000000"]),
        ("soft\xadware\ud800", ["software"]),
        (" \n", []),
    ],
)
def test_tokens(text, tokens):
    assert tokenize(text) == tokens


@pytest.fixture(scope="module")
def learnt(bench):
    table = {"id": range(60), "review": REVIEWS, "y": [0, 1] * 30}
    return bench.learn(table, "text", encode={"ngrams": True, "max_length": 8})


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.lists(st.text(max_size=12) | st.sampled_from(WORDS), max_size=12).map(" ".join))
def test_any_text_encodes_by_its_last_tokens_whatever_its_neighbours(learnt, text):
    alone, layout = learnt.encode([text]), learnt.encoder.layout
    known = [token in WORDS for token in tokenize(text)[-8:]]
    assert [id > 1 for id in alone["tokens"][0] if id] == known
    ngrams = [id for id in alone["ngrams"][0] if id]
    assert len(set(ngrams)) == len(ngrams)
    assert all(0 < id < layout.arrays["ngrams"] for id in ngrams)
    for name, array in learnt.encode([text, REVIEWS[19]]).items():
        assert np.trim_zeros(array[0]).tolist() == np.trim_zeros(alone[name][0]).tolist()


def test_an_empty_text_is_a_row(learnt):
    assert learnt.encode(["", None])["tokens"].tolist() == [[0], [0]]


def test_ngrams_see_word_order_and_the_whole_text(learnt):
    tail = " the plot" * 10
    inputs = learnt.encode(["not good bad" + tail, "good not bad" + tail])
    assert inputs["tokens"][0].tolist() == inputs["tokens"][1].tolist()
    assert inputs["ngrams"][0].tolist() != inputs["ngrams"][1].tolist()


def test_a_very_long_text_stays_narrow(learnt):
    inputs = learnt.encode(" ".join(f"w{i}" for i in range(20_000)))
    assert (inputs["tokens"].shape, inputs["ngrams"].shape) == ((1, 8), (1, 512))


def test_chunks_of_different_widths_join_on_disk(learnt, tmp_path, monkeypatch):
    monkeypatch.setattr(learnt.encoder, "chunk_rows", 3)
    written = learnt.encoder.examples(learnt.dataset, np.arange(60), tmp_path).inputs
    for name, array in learnt.encode(REVIEWS).items():
        np.testing.assert_array_equal(written[name], array)


def test_several_text_columns_and_a_set_vocabulary(bench):
    table = {"title": ["good", "bad", "slow"] * 20, "body": REVIEWS, "y": [0, 1] * 30}
    learnt = bench.learn(table, "text", text=["title", "body"], encode={"vocabulary": 5})
    assert learnt.encoder.layout.arrays == {"tokens": 5, "tokens_2": 5}
    inputs = learnt.encode({"title": "good", "body": "the film"})
    assert (inputs["tokens"].shape, inputs["tokens_2"].shape) == ((1, 1), (1, 2))


def test_a_folder_of_text_files_for_each_class(bench, tmp_path):
    for index, encoding in enumerate(["utf-8", "utf-16", "utf-8-sig", "cp1252"] * 2):
        path = tmp_path / "train" / ("neg", "pos")[index % 2] / f"{index}.txt"
        path = path if index < 6 else tmp_path / "test" / path.relative_to(tmp_path / "train")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"Très bon café\nnuméro {index}", encoding=encoding)
    (tmp_path / "README.txt").write_text("About these files")
    learnt = bench.learn(tmp_path, "text", target=None)
    assert sorted(learnt.table["text"]) == [f"Très bon café\nnuméro {index}" for index in range(8)]
    assert learnt.labels == ["neg", "pos"] + ["neg"] * 3 + ["pos"] * 3
    assert learnt.dataset.given.tolist() == [2] * 2 + [0] * 6
    assert len(learnt.read_file(tmp_path / "test")) == 2
    assert len(learnt.read_file(tmp_path / "test" / "neg" / "6.txt")) == 1


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("lines.txt", 'good, very good\n\n"bad\n'),
        ("column.csv", 'review\ngood, very good\n""\n"""bad"\n'),
    ],
)
def test_texts_to_predict_need_no_other_column(bench, learnt, name, content):
    texts = learnt.read_file(bench.write(content, name))["review"].tolist()
    assert texts == ["good, very good", "", '"bad']
