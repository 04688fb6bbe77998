"""The steps of a pipeline, a file each. `graph.py` says what each reads and writes."""
