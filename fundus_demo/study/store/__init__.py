"""What a results folder holds, in today's format and the older ones. No other code knows SQL."""
