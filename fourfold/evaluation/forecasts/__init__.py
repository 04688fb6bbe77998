"""Judging a forecast by its backtests."""
