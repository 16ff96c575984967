"""The loops that train each network, with their checkpoints and curves."""
