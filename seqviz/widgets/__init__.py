"""Pictures under controls, for a notebook with a running kernel."""
