"""The ways to predict besides the network, and their blend with it."""
