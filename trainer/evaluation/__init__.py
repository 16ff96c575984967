"""How right and how fast a release is."""
