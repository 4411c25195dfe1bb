"""The COSeg head: prototypes, correlations (CMC), their augmentation (HCA) and calibration (BPC)."""
