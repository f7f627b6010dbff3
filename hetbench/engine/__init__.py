"""Plans, runs and stores workflows. It knows components only by their contracts."""
