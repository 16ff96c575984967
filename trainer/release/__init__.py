"""From checkpoints to a calibrated, described and published release."""
