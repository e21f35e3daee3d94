"""Read any batch: its layout, the role of each entry, and the frameworks it may come from."""
