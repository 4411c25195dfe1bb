"""The `stratified` encoder: three stages of the Stratified Transformer, run on one block at a time."""
