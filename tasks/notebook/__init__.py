"""Training from Python: the same steps, in a temporary folder and without DVC."""
