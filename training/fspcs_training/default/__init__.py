"""Training the default configuration on generated scenes, and adapting it to labelled ones."""
