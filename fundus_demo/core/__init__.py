"""Errors, geometry and pixels: what everything else is made of."""
