"""A minute of good and bad requests from 32 clients on loopback. Every answer is checked."""

import json
import math
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import psutil

import fourfold

from .serving_setup import RAW, build_models, bundle_of, connect, post, serve_command, serving

MODEL = "table_default"
CLIENTS = 32
SECONDS = 60
MOST_REQUESTS_A_CLIENT = 20_000
ALLOWED_GROWTH_MB = 5


@dataclass(frozen=True)
class Case:
    body: bytes
    path: str = "/predict"
    expected: list[float] | None = None  # for a bad request, None
    field: str = ""


def make_cases() -> list[Case]:
    choices, predictor = random.Random(0), fourfold.load(bundle_of(MODEL))
    table = pd.read_csv(RAW / "churn.csv").to_dict("records")

    def body(rows: Any) -> bytes:
        return json.dumps({"rows": rows}).encode()

    cases = []
    for number in range(400):
        rows = choices.sample(table, 200 if number % 50 == 0 else choices.choice([1, 1, 1, 5]))
        rows[0] = rows[0] | choices.choice([{}, {"Age": None}, {"Geography": f"Land {number}"}])
        path = "/predict?explain=true" if number % 50 == 1 else "/predict"
        cases.append(Case(body(rows), path, predictor.predict(rows)["probability_1"].tolist()))
    for row in table[:25]:
        cases += [
            Case(body([row | {"Age": "old"}]), field="Age"),
            Case(body([{k: v for k, v in row.items() if k != "Balance"}]), field="Balance"),
            Case(body([row])[:-9], field="body"),
            Case(body(row), field="rows"),
        ]
    return cases


def verdict(case: Case, status: int, answer: Any) -> str:
    if status >= 500:
        return "5xx"
    if case.expected is None:
        return "refused" if status >= 400 and answer["field"] == case.field else "wrong"
    given = [row["probability_1"] for row in answer.get("predictions", [])]
    is_right = len(given) == len(case.expected) and all(
        math.isclose(a, b, abs_tol=1e-5) for a, b in zip(given, case.expected, strict=True)
    )
    return "right" if is_right else "wrong"


def client(port: int, cases: list[Case], seed: int, end: float) -> list[tuple[str, float]]:
    connection, results = connect(port), []
    for case in random.Random(seed).choices(cases, k=MOST_REQUESTS_A_CLIENT):
        if (start := time.monotonic()) > end:
            break
        status, answer = post(connection, case.body, case.path)
        results.append((verdict(case, status, answer), time.monotonic() - start))
    return results


def main() -> None:
    build_models()
    cases, memory = make_cases(), []
    with serving(serve_command(MODEL)) as (port, pid), ThreadPoolExecutor(CLIENTS) as pool:
        end = time.monotonic() + SECONDS
        clients = [pool.submit(client, port, cases, seed, end) for seed in range(CLIENTS)]
        for _ in range(6):
            time.sleep(SECONDS / 6)
            memory.append(psutil.Process(pid).memory_info().rss / 1e6)
        verdicts, times = zip(
            *(result for each in clients for result in each.result()), strict=True
        )
    counts = Counter(verdicts)
    median, slow = 1000 * np.quantile(times, [0.5, 0.99])
    print(f"{len(times):,} requests, {len(times) / SECONDS:,.0f} a second")
    print(f"{median:.0f} ms at the median, {slow:.0f} ms at the 99th percentile")
    print(", ".join(f"{counts[name]:,} {name}" for name in ("right", "refused", "wrong", "5xx")))
    print("MB resident, every 10 s:", " ".join(f"{mb:.1f}" for mb in memory))
    # The first 20 seconds fill caches and start threads.
    if counts["wrong"] or counts["5xx"] or memory[-1] - memory[1] > ALLOWED_GROWTH_MB:
        raise SystemExit("The server failed the load test.")


if __name__ == "__main__":
    main()
