"""Only new content is embedded, here or on Dask, and a kill loses little."""

import signal
import subprocess
import sys
from contextlib import nullcontext

import numpy as np
import pytest
from probes import WORDS, pictures

from fourfold.core.errors import FourfoldError
from fourfold.pretrained.building import build
from fourfold.pretrained.embedder import Embedder
from fourfold.pretrained.filling import fill
from fourfold.pretrained.hub import fetch
from fourfold.pretrained.store import vectors_kept_in

TEXTS = [f"{first} {second}" for first in WORDS.split() for second in WORDS.split()]


def without_its_graph(embedder):
    return Embedder(embedder.about, {"tokenizer.json": embedder.read("tokenizer.json")}.__getitem__)


def test_only_new_content_is_embedded_and_by_each_encoder_apart(tiny, tmp_path):
    bert, mpnet = (build(fetch(name, tiny), "text", []) for name in ("bert", "mpnet"))
    fresh = bert(TEXTS)
    with vectors_kept_in(tmp_path):
        assert fill(bert, [TEXTS[:100], TEXTS[100:300]], 300) == 300
        assert fill(bert, [TEXTS[::-1], [""]], len(TEXTS) + 1) == len(TEXTS) - 300
        assert fill(mpnet, [TEXTS], len(TEXTS)) == len(TEXTS)
        assert np.array_equal(without_its_graph(bert)(TEXTS), fresh)
        for file in tmp_path.iterdir():
            file.write_text("not a database, though long enough to be read as one")
        with pytest.raises(FourfoldError, match="delete the file"):
            bert(TEXTS)


def test_a_killed_run_keeps_what_it_had_embedded(tiny, tmp_path):
    script = f"""
import os, pathlib, signal, time
from fourfold.pretrained import building, filling, hub, store

def blocks():
    for place, text in enumerate({TEXTS!r}):
        time.sleep(0.01)
        yield [text]
    os.kill(os.getpid(), signal.SIGKILL)

with store.vectors_kept_in(pathlib.Path({str(tmp_path)!r})):
    filling.fill(building.build(hub.fetch("bert", pathlib.Path()), "text", []), blocks(), 1000)
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=tiny).returncode == -signal.SIGKILL
    bert = build(fetch("bert", tiny), "text", [])
    fresh = bert(TEXTS)
    with vectors_kept_in(tmp_path):
        assert 0 < fill(bert, [TEXTS], len(TEXTS)) < len(TEXTS) / 2
        assert np.array_equal(bert(TEXTS), fresh)


def test_dask_workers_make_the_same_vectors(tiny, tmp_path):
    from distributed import Client

    cells = {"text": TEXTS, "image": pictures()}
    options = {"n_workers": 1, "threads_per_worker": 2, "dashboard_address": None}
    with Client(host="127.0.0.1", set_as_default=False, **options) as client:
        for name, kind in [("bert", "text"), ("dinov2", "image")]:
            embedder = build(fetch(name, tiny), kind, cells[kind])
            fresh, sender = embedder(cells[kind]), Embedder(embedder.about, embedder.read)
            with vectors_kept_in(tmp_path):
                assert fill(sender, [cells[kind]], len(fresh), lambda: nullcontext(client)) == len(
                    fresh
                )
                assert np.array_equal(sender(cells[kind]), fresh)
            assert "runner" not in vars(sender)  # nothing ran in this process
