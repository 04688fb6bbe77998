"""Forecasts: a series' clock, its windows, their backtests, and the model that answers."""
