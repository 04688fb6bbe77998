"""`python -m benchmarks [NAME] [OPTIONS]`. With no name, it runs the training benchmark."""

import sys
from importlib import import_module

NAMES = (
    "training",
    "shapes",
    "interfaces",
    "projects",
    "limits",
    "search",
    "defaults",
    "tables",
    "drift",
    "forecasts",
    "mixed",
    "embedding",
    "pretrained",
    "ingestion",
    "size",
    "evaluation",
    "serving",
    "serving_files",
    "serving_load",
    "serving_neighbours",
)

name = sys.argv.pop(1) if sys.argv[1:] and not sys.argv[1].startswith("-") else "training"
if name not in NAMES:
    sys.exit(f"There is no benchmark named {name}. Choose from {', '.join(NAMES)}.")
import_module(f"benchmarks.{name}").main()
