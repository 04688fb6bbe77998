"""Fail unless the named starter pipelines score as the README says."""

import json
import sys
from pathlib import Path

# pipeline: (metric, lowest, highest)
BOUNDS = {
    "ann": ("accuracy", 0.93, 1),
    "rnn": ("accuracy", 0.85, 1),
    "cnn": ("accuracy", 0.96, 1),
    "wide_deep": ("rmse", 0, 65),
}

for name in sys.argv[1:]:
    metric, lowest, highest = BOUNDS[name]
    score = json.loads(Path("artifacts", name, "metrics.json").read_bytes())["test"][metric]
    if not lowest <= score <= highest:
        sys.exit(f"{name}: {metric} is {score:.3f}, outside {lowest} to {highest}.")
