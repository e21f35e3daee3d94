"""Call a model, rebuild its batch, compare the outputs, and leave all as it was."""
