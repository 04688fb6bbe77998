"""Typed, validated settings: a file for each section of `params.yaml`."""
