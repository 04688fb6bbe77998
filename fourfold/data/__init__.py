"""From a loaded table to encoded rows: guards, splits, folds and the encoder."""
