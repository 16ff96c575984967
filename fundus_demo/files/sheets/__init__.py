"""Tables as people save them, and the names, dates and values in them."""
