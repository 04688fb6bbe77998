"""Cross-validated search over the `model` and `train` settings."""
