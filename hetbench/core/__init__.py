"""The vocabulary that components, the engine and the reports share."""
