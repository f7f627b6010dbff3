"""Apply a saved model to new samples: `predictor` does it, with the checks of the other modules."""
