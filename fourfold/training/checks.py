"""Checking that an exported network answers as the Keras one did."""

import numpy as np

from ..core.errors import FourfoldError

# Outputs are probabilities or standardised targets. Summing float32 in another order moves them
# by about 1e-6, and a wrong layer or weight by far more.
TOLERANCE = 1e-4
PROBE_ROWS = 256


def check_outputs(form: str, outputs: np.ndarray, expected: np.ndarray) -> float:
    """The largest difference, as a share of the outputs' size where that is above 1."""
    if outputs.shape != expected.shape:
        problem = f"gives outputs of shape {outputs.shape}, where Keras gave {expected.shape}"
    else:
        size = max(1.0, float(np.abs(expected).max()))
        difference = float(np.abs(outputs - expected).max()) / size
        if difference <= TOLERANCE:
            return difference
        problem = (
            f"differs from Keras by {difference:.2g} on {len(expected)} training rows, "
            f"where {TOLERANCE:g} is allowed"
        )
    raise FourfoldError(
        f"The {form} network {problem}, so no bundle was written. Train it again with "
        "`fourfold run NAME --force`; if they still differ, report it with the model's settings."
    )
