"""Few-shot segmentation as in the COSeg paper: blocks, episodes, training and the benchmark."""
