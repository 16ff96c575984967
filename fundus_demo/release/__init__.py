"""A set of trained models with its settings, and where it comes from."""
