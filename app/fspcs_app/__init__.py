"""The two commands: `fspcs` and `fspcs-annotate`."""
