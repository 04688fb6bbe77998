"""A trained model, which answers from raw input and needs no training library."""
