"""Muon steps each hidden kernel along an orthogonalised gradient, and leaves the rest to AdamW."""

import numpy as np
from made_examples import fit_for, made, trained

MODEL = {"kind": "cnn", "filters": [16, 16], "padding": "same", "units": 16}
TRAIN = {"epochs": 1, "batch_size": 64, "learning_rate": 0.01}


def first_steps(optimizer):
    fit = fit_for(MODEL, TRAIN | {"optimizer": optimizer}, *made("cnn", "multiclass", rows=64))
    weights = fit.network.model.weights
    before = [each.numpy() for each in weights]
    trained(fit)
    return {each.path: each.numpy() - old for each, old in zip(weights, before, strict=True)}


def test_only_hidden_kernels_are_orthogonalised():
    muon, adam, gradients = map(first_steps, ("muon", "adam", "sgd"))
    for name, step in muon.items():
        if name not in ("convolution_2/kernel", "hidden_1/kernel"):
            np.testing.assert_allclose(step, adam[name], atol=1e-4, err_msg=name)
            continue
        left, sizes, right = np.linalg.svd(gradients[name].reshape(-1, 16), full_matrices=False)
        along = np.diag(left.T @ step.reshape(-1, 16) @ right.T)
        assert np.linalg.norm(along) > 0.999 * np.linalg.norm(step)
        assert along[0] / along[5] < sizes[0] / sizes[5] / 1.5
