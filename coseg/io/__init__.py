"""Reading scenes from files and writing them back with labels: a module for each format."""
