"""Users' files in: photographs, masks and labels."""
