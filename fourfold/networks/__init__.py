"""Towers, heads and the four presets. Import them after `load_tensorflow()`."""
