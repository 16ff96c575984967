"""Many photographs in one results folder, and what people decided about them."""
