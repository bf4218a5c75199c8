"""What tells whether an answer can be trusted: folds, copies, leakage, scores and novelty."""
