"""The server: Gradio hosts the page, and routes beside it carry the points and the edits."""
