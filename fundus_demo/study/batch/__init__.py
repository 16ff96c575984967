"""Many photographs into a study."""
