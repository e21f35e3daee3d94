"""Each painter turns any Scene into one format, and knows nothing of batches."""
