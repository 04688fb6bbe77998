"""What every other package needs, and what knows nothing of data or models."""
