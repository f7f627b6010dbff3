"""Models that choose among other models, inside each training set."""
