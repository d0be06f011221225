"""Named raw values in, unscaled columns out."""
