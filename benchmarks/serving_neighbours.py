"""A 25-row request's time on an idle server, and beside four clients that ask for slow answers."""

import json
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import Manager
from typing import Any

import numpy as np
import pandas as pd

from .serving_setup import RAW, build_models, connect, post, serve_command, serving

MODEL = "table_default"
QUICK_ROWS, NEIGHBOURS, SECONDS = 25, 4, 10
SLOW = {"reasons for 200 rows": (200, "/predict?explain=true"), "10,000 rows": (10_000, "/predict")}
MOST_SLOWDOWN = 5


def body_of(rows: int) -> bytes:
    table = pd.read_csv(RAW / "churn.csv").sample(rows, replace=True, random_state=0)
    return json.dumps({"rows": table.to_dict("records")}).encode()


def quick_times(port: int, seconds: float) -> np.ndarray:
    """In ms. The pauses spread the requests over all that the neighbours do."""
    connection, body, times = connect(port), body_of(QUICK_ROWS), []
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        start = time.perf_counter()
        status, answer = post(connection, body)
        times.append(1000 * (time.perf_counter() - start))
        if status != 200 or len(answer["predictions"]) != QUICK_ROWS:
            raise SystemExit(f"A quick request got {status}.")
        time.sleep(0.02)
    return np.array(times)


def neighbour(port: int, rows: int, path: str, answered: Any, stop: Any) -> int:
    connection, body, count = connect(port), body_of(rows), 0
    while not stop.is_set():
        connection.request("POST", path, body)
        (response := connection.getresponse()).read()
        answered.set()
        if response.status != 200:
            raise SystemExit(f"A slow request got {response.status}.")
        count += 1
    return count


def beside(port: int, rows: int, path: str) -> tuple[np.ndarray, int]:
    with Manager() as manager, ProcessPoolExecutor(NEIGHBOURS) as pool:
        stop, answered = manager.Event(), [manager.Event() for _ in range(NEIGHBOURS)]
        clients = [pool.submit(neighbour, port, rows, path, each, stop) for each in answered]
        try:
            for each in answered:
                each.wait(120)
            times = quick_times(port, SECONDS)
        finally:
            stop.set()
        return times, sum(client.result() for client in clients)


def main() -> None:
    build_models()
    slowdowns = []
    print("workers | beside | median ms | 95th percentile | times idle | slow answers")
    for workers in (1, 2):
        with serving([*serve_command(MODEL), "--workers", str(workers)]) as (port, _):
            quick_times(port, 4)  # the workers start
            found = {"nothing": (quick_times(port, SECONDS / 2), 0)}
            found |= {name: beside(port, *ask) for name, ask in SLOW.items()}
        idle = np.median(found["nothing"][0])
        for name, (times, count) in found.items():
            median, slow = np.quantile(times, [0.5, 0.95])
            slowdowns.append(median / idle)
            print(f"{workers} | {name} | {median:.1f} | {slow:.1f} | {median / idle:.1f} | {count}")
    if max(slowdowns) > MOST_SLOWDOWN:
        raise SystemExit(f"A quick request took over {MOST_SLOWDOWN} times its idle time.")


if __name__ == "__main__":
    main()
