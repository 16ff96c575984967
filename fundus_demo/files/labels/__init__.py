"""Outlines of the disc and cup as people have them: a file for each format, and `finding` to match them up."""
