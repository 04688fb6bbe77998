"""Numbered, immutable releases, and the gate that guards them."""
