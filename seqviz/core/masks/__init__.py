"""Masks of queries by keys, and who sees whom under them."""
