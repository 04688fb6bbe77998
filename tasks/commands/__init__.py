"""The work of the commands and flows that is no step of a pipeline."""
