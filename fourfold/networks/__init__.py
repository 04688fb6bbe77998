"""The four network families. Import them after `load_tensorflow()`, which keeps it quiet."""
