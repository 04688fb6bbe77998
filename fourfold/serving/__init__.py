"""The HTTP server and the page that tries a model."""
