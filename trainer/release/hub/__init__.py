"""What goes to the Hugging Face Hub, and how. Nothing here needs torch."""
