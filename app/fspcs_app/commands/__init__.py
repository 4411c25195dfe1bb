"""What the `fspcs` command does, apart from parsing its arguments."""
