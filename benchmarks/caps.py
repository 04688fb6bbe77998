"""Running a command under caps on its memory and time."""

import math
import subprocess
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil


@dataclass(frozen=True)
class Capped:
    status: int | None  # None if it was killed at a cap
    seconds: float
    peak_bytes: int  # resident in all its processes, mapped files included
    errors: str


def run_capped(
    command: list[str], folder: Path, most_bytes: float = math.inf, most_seconds: float = math.inf
) -> Capped:
    with tempfile.TemporaryFile("w+") as errors:
        started, peak, is_killed = time.perf_counter(), 0, False
        process = psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=errors)
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
                if peak > most_bytes or time.perf_counter() - started > most_seconds:
                    is_killed = True
                    for member in family:
                        member.kill()
            time.sleep(0.02)
        errors.seek(0)
        status = None if is_killed else process.returncode
        return Capped(status, time.perf_counter() - started, peak, errors.read().strip())
