"""A trained model as a folder that answers from raw input, with no training library."""
