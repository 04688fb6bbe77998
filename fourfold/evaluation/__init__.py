"""Scoring a model honestly: metrics, intervals, baselines and the decision rule."""
