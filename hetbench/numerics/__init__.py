"""Numerical methods on plain arrays. Nothing here knows the framework."""
