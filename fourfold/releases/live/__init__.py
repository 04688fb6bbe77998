"""How a release does on the rows that it has scored, once their labels arrive."""
