"""The model at work on a project: encoding in the background, learning from marks, proposing."""
