"""What both drivers need to run a step: DVC, git, fingerprints and locks."""
