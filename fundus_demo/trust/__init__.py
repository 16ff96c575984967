"""How far a reading can be trusted, and why not."""
