"""A dict, tuple or dataclass: each entry gets a role, and those with a time axis become Fields."""
