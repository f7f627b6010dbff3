"""Plans, runs and stores a sweep. It knows components only through the registry."""
