import hashlib
import io
import socket
import tarfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from typing import get_args

import duckdb
import numpy as np
import pandas as pd
import pytest
from fourfold.tasks.fetch import fetch

from fourfold import datasets
from fourfold.core.errors import FourfoldError, PassingError
from fourfold.datasets import DATASETS, MIRROR, Download, write_dataset
from fourfold.params.project import DatasetName


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.delenv(MIRROR, raising=False)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setattr("pooch.os_cache", lambda _: tmp_path / "cache")


@pytest.fixture
def publish(tmp_path):
    """Serve bytes on loopback, as a `Download`."""
    site = tmp_path / "site"
    site.mkdir()
    handler = partial(SimpleHTTPRequestHandler, directory=site)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()

        def publish(content):
            (site / "file").write_bytes(content)
            url = f"http://127.0.0.1:{server.server_port}/file"
            return Download(url, hashlib.sha256(content).hexdigest())

        yield publish
        server.shutdown()


def test_params_allow_exactly_the_data_sets_that_exist():
    assert set(get_args(DatasetName)) == set(DATASETS)


@pytest.mark.parametrize(
    ("name", "rows", "target", "counts"),
    [
        ("breast_cancer", 569, "diagnosis", {"benign": 357, "malignant": 212}),
        ("movie_reviews", 25_000, "sentiment", {"negative": 12_500, "positive": 12_500}),
    ],
)
def test_bundled_tables(tmp_path, name, rows, target, counts):
    write_dataset(name, tmp_path / "table.csv")
    table = pd.read_csv(tmp_path / "table.csv")
    assert len(table) == rows
    assert table[target].value_counts().to_dict() == counts


def test_digits_use_the_whole_range_of_a_pixel(tmp_path):
    write_dataset("digits", tmp_path / "digits.npz")
    pixels = np.load(tmp_path / "digits.npz")["x"]
    assert (pixels.shape, pixels.min(), pixels.max()) == ((1797, 8, 8), 0, 255)


def test_a_download_is_checked_and_cached(tmp_path, publish, monkeypatch):
    monkeypatch.setattr(datasets, "CHURN", publish(b"a,b\n1,2\n"))
    write_dataset("churn", tmp_path / "first.csv")
    publish(b"tampered")
    write_dataset("churn", tmp_path / "second.csv")
    assert (tmp_path / "second.csv").read_bytes() == b"a,b\n1,2\n"

    next((tmp_path / "cache").iterdir()).unlink()
    with pytest.raises(PassingError, match="SHA256"):
        write_dataset("churn", tmp_path / "third.csv")
    assert not list(tmp_path.glob("*third*"))


def test_the_imdb_archive_becomes_one_table(tmp_path, publish, monkeypatch):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        for name in ("train/pos/1_9", "test/neg/0_2", "train/unsup/3_0", "train/urls_pos"):
            member = tarfile.TarInfo(f"aclImdb/{name}.txt")
            member.size = len(name)
            tar.addfile(member, io.BytesIO(name.encode()))
    monkeypatch.setattr(datasets, "IMDB", publish(archive.getvalue()))
    write_dataset("imdb", tmp_path / "imdb.parquet")
    assert duckdb.read_parquet(str(tmp_path / "imdb.parquet")).fetchall() == [
        ("test/neg/0_2", "negative", "test"),
        ("train/pos/1_9", "positive", "train"),
    ]


def test_with_no_network_the_error_names_the_mirror(tmp_path, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/file"
        monkeypatch.setattr(datasets, "CHURN", Download(url, "0" * 64))
        with pytest.raises(PassingError, match=f"set {MIRROR} to a folder that holds churn.csv"):
            write_dataset("churn", tmp_path / "churn.csv")
    assert not (tmp_path / "churn.csv").exists()


def test_the_mirror_stands_in_for_downloads(tmp_path, monkeypatch):
    monkeypatch.setenv(MIRROR, str(tmp_path))
    (tmp_path / "churn.csv").write_text("mirrored")
    write_dataset("churn", tmp_path / "raw" / "mine.csv")
    assert (tmp_path / "raw" / "mine.csv").read_text() == "mirrored"
    with pytest.raises(FourfoldError, match=r"holds no imdb\.parquet"):
        write_dataset("imdb", tmp_path / "raw" / "imdb.parquet")


def test_fetch_never_replaces_a_file(tmp_path):
    (tmp_path / "params.yaml").write_text("datasets: {diabetes: mine.csv}")
    (tmp_path / "mine.csv").write_text("my own rows")
    fetch(tmp_path, "diabetes")
    assert (tmp_path / "mine.csv").read_text() == "my own rows"
