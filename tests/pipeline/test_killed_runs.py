"""`kill -9` during training and during a search, and a search on a real Dask cluster."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import psutil
import pytest
from projects import digests, editing_params, shell, wait_for


@contextmanager
def started(command, folder, **options):
    process = psutil.Popen(command.split(), cwd=folder, stderr=subprocess.DEVNULL, **options)
    try:
        yield process
    finally:
        if process.poll() is None:
            process.kill()
        process.wait()


def configure(project, **sections):
    with editing_params(project) as params:
        params["pipelines"]["table"].update(sections)
    shell(project, "fourfold stage configure table")


@pytest.mark.slow
def test_killed_training_goes_on_and_ends_with_the_same_bytes(project):
    configure(
        project,
        model={"kind": "ann", "recipe": "tuned", "units": 8},
        train={"epochs": 600, "patience": 600},
    )
    shell(project, "fourfold stage tune table")
    scratch, network = project / ".fourfold" / "table", project / "artifacts" / "table" / "network"
    shutil.rmtree(scratch)
    with started("fourfold stage train table", project, stdout=subprocess.DEVNULL) as training:
        wait_for(lambda: list(scratch.glob("checkpoint/*/[!.]*")), training)
    printed = shell(project, "fourfold stage train table")
    assert 0 < int(printed.split("checkpoint after epoch ")[1].split(".")[0]) < 600
    resumed = digests(network)

    shutil.rmtree(scratch)
    assert "checkpoint" not in shell(project, "fourfold stage train table")
    assert digests(network) == resumed


@pytest.mark.slow
def test_a_killed_search_and_a_cluster_that_loses_a_worker_give_the_same_trials(project, tmp_path):
    from distributed import Client

    rates = [0.001 * step for step in range(1, 13)]
    configure(project, tune={"space": {"train": {"learning_rate": rates, "epochs": [200]}}})
    scratch, trials = project / ".fourfold" / "table", project / "artifacts/table/trials.csv"

    def finished():
        return list(scratch.glob("trials/*/[!.]*.json"))

    with started("fourfold stage tune table", project, stdout=subprocess.DEVNULL) as search:
        wait_for(finished, search)
        workers = search.children()
    assert workers
    assert not [w for w in psutil.wait_procs(workers, timeout=5)[1] if w.status() != "zombie"]
    assert "of 12 candidates were kept" in shell(project, "fourfold stage tune table")
    local = trials.read_bytes()
    chosen = json.loads((project / "data/processed/table/tuned.json").read_text())["train"]
    assert f"\n1,{chosen['learning_rate']},200,".encode() in local

    shutil.rmtree(scratch)
    trials.unlink()
    dask, note = f"{sys.executable} -m dask", tmp_path / "scheduler.json"
    loopback = "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0"
    with ExitStack() as running:

        def start(command, folder=tmp_path, **options):
            return running.enter_context(started(command, folder, **options))

        scheduler = start(f"{dask} scheduler {loopback} --port 0 --scheduler-file {note}")
        wait_for(lambda: note.exists() and note.read_text().strip().endswith("}"), scheduler)
        address = json.loads(note.read_text())["address"]
        worker = f"{dask} worker {address} {loopback} --nthreads 1 --no-nanny --name"
        doomed, _ = start(f"{worker} doomed"), start(f"{worker} survivor")
        with Client(address) as client:
            client.wait_for_workers(2)
            environment = os.environ | {"FOURFOLD_DASK_SCHEDULER": address}
            search = start("fourfold stage tune table", project, env=environment)
            wait_for(finished, search)
            assert len(finished()) < 12
            doomed.kill()
            assert search.wait(timeout=400) == 0
            assert client.run(lambda: "tensorflow" in sys.modules).popitem()[1]
    assert trials.read_bytes() == local


def test_a_missing_scheduler_is_named(monkeypatch):
    from fourfold.tasks.machinery import cluster

    from fourfold.core.errors import FourfoldError

    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.2)
    address = "tcp://127.0.0.1:1"
    with (
        pytest.raises(FourfoldError, match="No Dask scheduler answers"),
        cluster.dask_client(address),
    ):
        pass
