"""One small unit over inputs and other concepts' units: the shortest that fits a buffer."""
