"""`fourfold predict` from a cold start, against a Keras script, on files of several sizes."""

import tempfile
from pathlib import Path

from .caps import run_capped
from .commands import FOURFOLD
from .serving_setup import RAW, RIVAL, build_models, bundle_of

CASES = [
    ("table_default", 100),
    ("table_textbook", 1_000_000),
    ("table_default", 1_000_000),
]
MOST_ROWS = 3_000_000


def measure(command: list[str]) -> tuple[float, float]:
    """Seconds, and the peak resident memory in MB."""
    ended = run_capped(command, Path.cwd())
    if ended.status:
        raise SystemExit(f"`{' '.join(command)}` failed. {ended.errors}")
    return ended.seconds, ended.peak_bytes / 1e6


def write_rows(path: Path, count: int) -> None:
    """The churn table, over and over."""
    header, *lines = (RAW / "churn.csv").read_text().splitlines(keepends=True)
    with path.open("w") as file:
        file.write(header)
        for start in range(0, count, len(lines)):
            file.writelines(lines[: count - start])


def main() -> None:
    build_models()
    with tempfile.TemporaryDirectory() as folder:
        source, target, training = f"{folder}/in.csv", f"{folder}/out.csv", str(RAW / "churn.csv")
        print(f"{'':<31}{'Fourfold':>17}{'Keras script':>17}")
        for name, count in CASES:
            write_rows(Path(source), count)
            bundle = bundle_of(name)
            commands = [
                [*FOURFOLD, "predict", str(bundle), source, "-o", target],
                [*RIVAL, "predict", str(bundle / "model.keras"), training, source, target],
            ]
            ours, theirs = map(measure, commands)
            cells = "".join(f"{seconds:7.2f} s{mb:5.0f} MB" for seconds, mb in (ours, theirs))
            print(f"{name:<16}{count:>10,} rows{cells}{theirs[0] / ours[0]:6.1f}x", flush=True)
        write_rows(Path(source), MOST_ROWS)
        _, mb = measure([*FOURFOLD, "predict", str(bundle), source, "-o", target])
        print(f"Fourfold's peak memory for {MOST_ROWS:,} rows: {mb:.0f} MB")


if __name__ == "__main__":
    main()
