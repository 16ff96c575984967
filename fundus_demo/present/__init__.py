"""Pictures, words and reports, made from analyses."""
