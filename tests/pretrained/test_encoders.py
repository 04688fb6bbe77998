"""Encoders give their publishers' vectors, and the same ones in any company."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from probes import IMAGE_ENCODERS, TEXT_ENCODERS, TEXTS, WORDS, pictures, some_of
from sklearn.datasets import load_sample_images

from fourfold.pretrained import choice
from fourfold.pretrained.building import build
from fourfold.pretrained.checkpoint import UnusableEncoder
from fourfold.pretrained.hub import HubUnreachable, fetch, offer

TINY = dict.fromkeys(["bert", "xlm-roberta", "mpnet", "distilbert"], "text")
TINY |= dict.fromkeys(["vit", "dinov2", "resnet"], "image")
PUBLISHED = dict.fromkeys(TEXT_ENCODERS, "text") | dict.fromkeys(IMAGE_ENCODERS, "image")
CHOSEN = [choice.ENGLISH, choice.QUICK_ENGLISH, choice.MULTILINGUAL, choice.PICTURES]


def probes(kind):
    return TEXTS if kind == "text" else pictures()


def assert_publishers_vectors(tiny, name, kind, known_as=None):
    """With no sample to try int8 on, an encoder stays in float32."""
    expected = json.loads((tiny / "vectors.json").read_text())[known_as or name]
    vectors = last = build(fetch(name, tiny), kind, [])(probes(kind))
    if kind == "text" and not known_as:
        last, halfway = np.hsplit(vectors * 2**0.5, 2)
        assert np.abs(last - halfway).max() > 1e-3
    np.testing.assert_allclose(some_of(last), expected, atol=2e-5)
    return vectors


@pytest.mark.parametrize("family", TINY)
def test_each_family_computes_what_transformers_does(tiny, family):
    assert_publishers_vectors(tiny, family, TINY[family])


@pytest.mark.parametrize("name", PUBLISHED)
def test_published_encoders_give_their_publishers_vectors(tiny, hub, name):
    is_small = name in [*CHOSEN, IMAGE_ENCODERS[1]] and "multilingual" not in name
    if not is_small and not os.environ.get("FOURFOLD_ALL_ENCODERS"):
        pytest.skip("Set FOURFOLD_ALL_ENCODERS to download 2.2 GB more.")
    exact = assert_publishers_vectors(tiny, name, kind := PUBLISHED[name])
    if name in CHOSEN:
        photos = [
            each[:, left:][:, :300] for each in load_sample_images().images for left in (0, 300)
        ]
        quick = build(fetch(name, tiny), kind, TEXTS if kind == "text" else photos)
        assert quick.about.precision == "int8" and quick.about.licence == "apache-2.0"
        assert 0.99 < (quick(probes(kind)) * exact).sum(axis=1).min() < 0.99999
    elif "roberta" in name:
        assert build(fetch(name, tiny), kind, TEXTS).about.precision == "float32"


def test_add_chooses_only_encoders_that_are_checked():
    assert set(CHOSEN) <= PUBLISHED.keys()


def test_an_onnx_export_gives_the_same_vectors(tiny, hub):
    name = "Xenova/all-MiniLM-L6-v2@751bff37182d3f1213fa05d7196b954e230abad9"
    assert_publishers_vectors(tiny, name, "text", known_as=choice.QUICK_ENGLISH)


def test_a_download_is_pinned_priced_and_then_needs_no_hub(hub, tmp_path, monkeypatch):
    found = offer(choice.QUICK_ENGLISH.partition("@")[0])
    assert len(found.name.partition("@")[2]) == 40 and found.licence == "apache-2.0"
    assert 90e6 < found.size < 93e6
    checkpoint = fetch(found.name, tmp_path)
    with pytest.raises(UnusableEncoder, match="no such model or revision"):
        fetch(found.name[:-40] + "0" * 40, tmp_path)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert fetch(found.name, tmp_path) == checkpoint
    with pytest.raises(HubUnreachable, match="HF_HUB_OFFLINE is set"):
        fetch(found.name[:-41], tmp_path)


@pytest.fixture(scope="module")
def reader(tiny):
    embedder = build(fetch("mpnet", tiny), "text", [*TEXTS, *WORDS.split()])
    assert embedder.about.precision == "int8"
    return embedder


sentences = st.lists(st.sampled_from(WORDS.split()), max_size=12).map(" ".join)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(sentences | st.text(st.characters(), max_size=300), min_size=1, max_size=40))
def test_a_vector_is_the_same_to_the_bit_in_any_batch(reader, texts):
    together = reader(texts)
    assert np.isfinite(together).all()
    assert np.array_equal(together, np.vstack([reader([text]) for text in texts]))


def test_a_blank_is_zeros_and_a_long_text_is_read_to_its_end(reader):
    long = "the soup was late " * 200
    blank, first, second = reader([" ", long + "goal " * 30, long + "hotel " * 30])
    assert not blank.any() and np.abs(first - second).max() > 1e-3
    pieces = reader.cut(long)
    assert max(map(len, pieces)) <= reader.about.size
    assert np.concatenate([each[1:-1] for each in pieces]).tolist() == (
        reader.cut("the soup was late")[0][1:-1].tolist() * 200
    )


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs Linux")
def test_another_process_on_one_core_makes_the_same_bytes(tiny, reader):
    script = f"""
import os, pathlib
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
from fourfold.pretrained.building import build
from fourfold.pretrained.hub import fetch
made = build(fetch("mpnet", pathlib.Path()), "text", {[*TEXTS, *WORDS.split()]!r})
print(made.about.files, made({TEXTS!r}).tobytes().hex())
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tiny, capture_output=True, text=True)
    assert done.stdout == f"{reader.about.files} {reader(TEXTS).tobytes().hex()}\n", done.stderr


def _edit(**changes):
    def edit(folder):
        config = json.loads((folder / "config.json").read_text())
        (folder / "config.json").write_text(json.dumps(config | changes))

    return edit


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda f: (f / "model.safetensors").rename(f / "pytorch_model.bin"), "can hold code"),
        (lambda f: (f / "model.safetensors").write_text("version https://git-lfs"), "Git LFS"),
        (lambda f: (f / "model.safetensors").rename(f / "model.onnx"), "damaged model.onnx"),
        (lambda f: (f / "tokenizer.json").unlink(), "has no tokenizer.json"),
        (lambda f: (f / "config.json").write_text("{"), "no JSON object"),
        (lambda f: (f / "config.json").unlink(), "has no model_type"),
        (shutil.rmtree, "neither a folder nor a name"),
        (_edit(model_type="mine", auto_map={"AutoModel": "mine.Model"}), "builds only bert"),
        (_edit(position_embedding_type="rotary"), "can't build"),
        (_edit(num_hidden_layers=9), "is missing"),
        (_edit(num_attention_heads=5), "don't fit together"),
        (_edit(model_type="vit"), "reads images, not texts"),
    ],
)
def test_a_folder_that_cannot_be_used_says_why(tiny, tmp_path, spoil, said):
    spoil(shutil.copytree(tiny / "bert", tmp_path / "mine"))
    with pytest.raises(UnusableEncoder, match=said):
        build(fetch("./mine", tmp_path), "text", TEXTS)


def test_the_choice_follows_language_size_and_kind():
    english = ["where is my card", "I'd like to close my account", "ok"]
    assert choice.for_texts([english]).name == choice.ENGLISH
    assert choice.for_texts([english * 100_000]).name == choice.QUICK_ENGLISH
    assert choice.for_texts([[english[1] * 50] * 25_000]).name is None
    for other in ["Ich möchte mein Konto schließen", "我的订单在哪里", "di mana pesanan saya"]:
        assert choice.for_texts([[*english, other]]).name == choice.MULTILINGUAL
    assert choice.for_images(50_000, (32, 32, 3)).name == choice.PICTURES
    assert choice.for_images(500, (28, 28, 1)).name == choice.PICTURES
    assert choice.for_images(70_000, (28, 28, 1)).name is None
    assert choice.for_images(1_797, (8, 8, 1)).name is None
