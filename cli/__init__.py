"""The `fourfold` command: parses, calls a flow or a task, prints."""
