"""Hydra and the subcommands."""
