"""Pairs each photograph with its label and its split: a file for each layout, and `finding` to tell which it is."""
