"""From outlines to numbers. Nothing here knows a model."""
