"""The three networks in torch, and how each is trained."""
