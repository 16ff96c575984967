"""From a photograph to its analysis."""
