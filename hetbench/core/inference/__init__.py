"""Uncertainty: intervals for the sampling of patients, and pooling over studies."""
