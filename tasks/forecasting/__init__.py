"""The steps of a pipeline that forecasts. Each reads and writes what its namesake does."""
