"""`fourfold add` and a retrain's refresh, on addresses and databases."""

import sys
import traceback
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
from fourfold.cli.main import main
from fourfold.flows.api import prefect_api
from fourfold.flows.retrain import retrain_flow
from fourfold.tasks.commands.refresh import refresh, snapshots_of
from fourfold.tasks.machinery.git import git
from fourfold.tasks.machinery.lock import project_lock
from fourfold.tasks.machinery.runner import run_stage
from fourfold.tasks.machinery.versioning import pull, push
from projects import commit_all, digests, editing_params, shell
from ruamel.yaml import YAML
from sqlalchemy import NullPool, create_engine

from fourfold.core.errors import FourfoldError, PassingError
from fourfold.core.paths import PipelinePaths, local_state
from fourfold.releases.store import Releases

pytestmark = pytest.mark.xdist_group("sources")

SECRET = "hunter2-hunter2"
QUERY = "select size, city, gone from people where city like '%o%'"


def rows(count):
    size = np.random.default_rng(0).normal(size=count).round(3)
    city = np.resize(["Oslo", "Rome", "Bonn"], count)
    return pd.DataFrame({"size": size, "city": city, "gone": np.where(size > 0, "yes", "no")})


def csv(count):
    return rows(count).to_csv(index=False).encode()


def fill(url, count):
    with create_engine(url, poolclass=NullPool).begin() as connection:
        rows(count).to_sql("people", connection, if_exists="replace", index=False)


def add(address, *words, name="churn"):
    return main(["add", name, "--data", address, "--target", "gone", *words])


def renew(root):
    [snapshot] = snapshots_of(paths := PipelinePaths(root, "churn"))
    refresh(paths, snapshot)
    return snapshot


def assert_refused(root, kind, words):
    """The refresh fails, changes nothing, and shows no secret even in a traceback."""
    before = digests(root / "data")
    with pytest.raises(FourfoldError, match=words) as caught:
        renew(root)
    assert caught.type is kind
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))
    assert digests(root / "data") == before


def holders_of_the_secret(root):
    files = (path for path in root.rglob("*") if path.is_file())
    return [str(path.relative_to(root)) for path in files if b"hunter2" in path.read_bytes()]


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, tmp_path):
    is_file = request.param == "sqlite"
    url = f"sqlite:///{tmp_path}/shop.db" if is_file else request.getfixturevalue("postgres")
    fill(url, 60)
    return url


def test_a_query_is_versioned_refreshed_and_never_emptied(root, database):
    assert add(database, "--query", QUERY) == 0
    assert (root / "data/raw/churn.csv").read_bytes() == csv(60)
    pointer = YAML().load(root / "data/raw/churn.csv.dvc")
    assert (pointer["deps"][0]["db"]["query"], pointer["frozen"]) == (QUERY, True)
    before = digests(root / "data")
    renew(root)
    assert digests(root / "data") == before

    fill(database, 90)
    assert renew(root).read_bytes() == csv(90)
    fill(database, 0)
    assert_refused(root, FourfoldError, "stays as it was.*no rows")
    with create_engine(database, poolclass=NullPool).begin() as connection:
        connection.exec_driver_sql("drop table people")
    assert_refused(root, PassingError, "Could not read the .* database: .*people")


def test_a_query_keeps_every_digit(root, database):
    shop = "case city when 'Oslo' then 1234567890123456782 when 'Rome' then 1234567890123456783 end"
    assert add(database, "--query", f"select *, {shop} as shop from people") == 0
    saved = pd.read_csv(root / "data/raw/churn.csv", dtype=str, keep_default_na=False)
    assert set(saved["shop"]) == {"", "1234567890123456782", "1234567890123456783"}


def test_a_query_keeps_its_decimals(root, postgres):
    fill(postgres, 60)
    assert add(postgres, "--query", "select *, 12345678901234567.10 as fee from people") == 0
    assert (root / "data/raw/churn.csv").read_text().count(",12345678901234567.10\n") == 60


@pytest.mark.parametrize("change", [None, "data", "settings"])
def test_refreshed_data_is_ingested_once_unless_something_has_changed_since(root, web, change):
    web.body, paths = csv(60), PipelinePaths(root, "churn")
    assert add(f"http://{web.host}/p.csv") == 0
    web.body = csv(90)
    snapshot = renew(root)
    [tried] = [path.stat().st_mtime_ns for path in local_state(root).rglob("schema.json")]
    if change == "data":
        snapshot.write_bytes(csv(80))
    elif change == "settings":
        with editing_params(root) as params:
            params["pipelines"]["churn"]["data"]["drop"] = ["city"]
    run_stage(root, "configure", "churn")
    run_stage(root, "ingest", "churn")
    assert ((paths.ingested / "schema.json").stat().st_mtime_ns == tried) == (change is None)
    first = digests(paths.ingested)
    run_stage(root, "ingest", "churn")
    assert digests(paths.ingested) == first


@pytest.mark.parametrize("query", ["drop table people", "delete from people returning gone"])
def test_a_query_changes_nothing_in_the_database(root, database, query):
    assert add(database, "--query", query) == 1
    assert len(pd.read_sql("people", create_engine(database, poolclass=NullPool))) == 60


def test_a_clone_gets_the_snapshot_and_is_told_how_to_log_in(root, postgres, capsys):
    fill(postgres, 60)
    shell(root, "dvc remote add --default store ../remote")
    address = postgres.replace("postgresql:", "postgres:")
    assert add(address, "--query", "select * from people") == 0
    assert SECRET not in capsys.readouterr().out
    push(root)
    commit_all(root)
    assert holders_of_the_secret(root) == [".dvc/config.local"]
    assert (root / ".dvc/config.local").stat().st_mode & 0o077 == 0

    git(root, "clone", "--quiet", ".", str(clone := root.parent / "clone"))
    assert holders_of_the_secret(clone) == []
    pull(clone)
    assert (clone / "data/raw/churn.csv").read_bytes() == csv(60)
    command = "dvc config --local db.fourfold-churn.url"
    assert_refused(clone, FourfoldError, command)
    shell(clone, f"{command} {postgres.replace(SECRET, SECRET + '-old')}")
    assert_refused(clone, PassingError, "password authentication failed")
    shell(clone, f"{command} {postgres}")
    fill(postgres, 70)
    assert renew(clone).read_bytes() == csv(70)
    fill(postgres, 80)
    shell(clone, "dvc update data/raw/churn.csv.dvc")
    assert (clone / "data/raw/churn.csv").read_bytes() == csv(80)


def test_a_file_in_s3_is_read_again_only_when_it_has_changed(root, bucket, monkeypatch):
    (bucket / "people.csv").write_bytes(csv(60))
    assert add("s3://shop/people.csv") == 0
    snapshot = root / "data/raw/people.csv"
    assert YAML().load(root / f"{snapshot}.dvc")["deps"][0]["path"] == "s3://shop/people.csv"
    before = snapshot.stat().st_mtime_ns
    assert renew(root).stat().st_mtime_ns == before
    (bucket / "people.csv").write_bytes(csv(90))
    assert renew(root).read_bytes() == csv(90)
    assert "up to date" in shell(root, "dvc status data/raw/people.csv.dvc")

    (bucket / "people.csv").write_bytes(b"")
    assert_refused(root, FourfoldError, "gave no data")
    (bucket / "people.csv").unlink()
    assert_refused(root, PassingError, "nothing at that address")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET + "-old")
    assert_refused(root, PassingError, "Could not read s3://shop/people.csv: Forbidden")
    assert holders_of_the_secret(root) == []


def test_a_folder_in_s3_gains_and_loses_files(root, bucket):
    (folder := bucket / "people").mkdir()
    (folder / "a.csv").write_bytes(csv(60))
    assert add("s3://shop/people/") == 0
    assert digests(root / "data/raw/people") == digests(folder)
    (folder / "a.csv").unlink()
    (folder / "b.csv").write_bytes(csv(90))
    assert digests(renew(root)) == digests(folder)


@pytest.mark.parametrize(
    "form",
    ["http://ann:{secret}@{host}/private/p.csv", "http://{host}/private/p.csv?v=1&sig={secret}"],
)
def test_a_private_link_stays_private(root, web, form, capfd):
    web.body = csv(60)
    assert add(form.format(**vars(web))) == 0
    pointer = YAML().load(root / "data/raw/p.csv.dvc")
    assert pointer["deps"][0]["path"] == f"http://{web.host}/private/p.csv"
    web.body = csv(90)
    assert renew(root).read_bytes() == csv(90)
    web.secret = "another"
    assert_refused(root, PassingError, "status 403")
    assert holders_of_the_secret(root) == [".dvc/config.local"]
    assert SECRET not in "".join(capfd.readouterr())
    (root / ".dvc/config.local").unlink()
    assert_refused(root, FourfoldError, "dvc config --local remote.fourfold-churn.url")


def test_only_usable_data_replaces_a_snapshot(root, web):
    web.body = csv(60)
    assert add(f"http://{web.host}/p.csv") == 0
    assert not (root / ".dvc/config.local").exists()
    web.body = csv(60).replace(b"Oslo", b"Lima")  # the same size, and the server has no ETag
    assert renew(root).read_bytes() == web.body
    web.faults = ["cut"]
    assert_refused(root, PassingError, "Could not read")
    web.body = b"<html>\n<body>Please log in</body>\n</html>\n"
    assert_refused(root, FourfoldError, "stays as it was")
    web.body = csv(90)
    (root / "data/raw/p.csv").write_bytes(csv(50))
    assert_refused(root, FourfoldError, "was changed here")

    pointer = root / "data/raw/p.csv.dvc"
    pointer.write_text(pointer.read_text().replace("refresh: true", "refresh: false"))
    assert snapshots_of(PipelinePaths(root, "churn")) == []


@pytest.mark.parametrize(
    ("address", "query", "words"),
    [
        ("postgresql://ann:{secret}@127.0.0.1/shop", None, "--query"),
        ("postgresql://ann:a@{secret}@127.0.0.1/shop", QUERY, "%40"),
        ("postgresql://ann:{secret}@127.0.0.1:port/shop", QUERY, "DIALECT://"),
        ("nosuch://ann:{secret}@127.0.0.1/shop", QUERY, "no dialect"),
        ("host=127.0.0.1 password={secret}", QUERY, "takes a database's URL"),
        ("sqlite:///missing.db", QUERY, "no SQLite file"),
        ("s3://ann:{secret}@shop/p.csv", None, "s3://BUCKET/PATH"),
        ("http://ann:{secret}/x@{host}/p.csv", None, "%2F"),
        ("http://{host}/p.csv?sig={secret}", QUERY, "--query is for databases"),
        ("http://{host}/private/p.csv?sig=hunter2", None, "status 403"),
        ("http://{host}/p.csv?sig={secret}", None, "'gone', which is not a column"),
    ],
)
def test_a_bad_source_is_explained_and_changes_nothing(root, web, capfd, address, query, words):
    web.body = csv(60).replace(b"gone", b"other")
    assert add(address.format(**vars(web)), *(["--query", query] if query else [])) == 1
    printed = capfd.readouterr()
    assert words in printed.err
    assert "hunter2" not in printed.out + printed.err
    assert not git(root, "status", "--porcelain")
    assert not any((root / "data/raw").iterdir())
    assert holders_of_the_secret(root) == []


@pytest.mark.parametrize(("scheme", "extra"), [("gs", "gs"), ("az", "azure")])
def test_a_missing_driver_names_its_extra(root, capsys, scheme, extra):
    if find_spec(f"dvc_{extra}"):
        pytest.skip("The driver is installed, and would leave this machine.")
    assert add(f"{scheme}://shop/p.csv") == 1
    assert f'pip install ".[{extra}]"' in capsys.readouterr().err
    # As in the clone of a colleague who lacks it.
    pointer = f"frozen: true\ndeps:\n- path: {extra}://shop/p.csv\nouts:\n- path: p.csv\n"
    (root / "data/raw/p.csv.dvc").write_text(pointer)
    with pytest.raises(FourfoldError, match=f"`{extra}` extra"):
        pull(root)


def test_a_waiting_run_cannot_quote_the_password_of_an_add(root, web, monkeypatch):
    web.body = csv(60)
    address = f"http://{web.host}/p.csv?sig={SECRET}"
    monkeypatch.setattr(sys, "argv", ["fourfold", "add", "churn", f"--data={address}"])
    assert add(address) == 0
    with project_lock(root):
        assert "fourfold add churn" in (root / ".dvc/tmp/rwlock").read_text()
        assert holders_of_the_secret(root) == [".dvc/config.local"]


def test_a_retrain_refreshes_first_and_tries_again(root, web):
    web.body = csv(60)
    assert add(f"http://{web.host}/private/p.csv?sig={SECRET}") == 0
    with editing_params(root) as params:
        params["pipelines"]["churn"]["model"] = {"kind": "ann", "units": 8}
        params["pipelines"]["churn"]["train"] = {"epochs": 20, "learning_rate": 0.01}
    web.body, web.faults = csv(300), ["refuse"]
    with prefect_api(root):
        retrain_flow(str(root), "churn")
        assert (root / "data/raw/p.csv").read_bytes() == csv(300)
        web.body = csv(0)
        with pytest.raises(FourfoldError, match="stays as it was"):
            retrain_flow(str(root), "churn")
    assert Releases.open(root, "churn").released == 1
    assert (root / "data/raw/p.csv").read_bytes() == csv(300)
    # Prefect's database is in the project too.
    kept = b"".join(path.read_bytes() for path in (root / ".fourfold").rglob("*.db*"))
    assert b"status 403" in kept
    assert holders_of_the_secret(root) == [".dvc/config.local"]
