"""Finding padding bugs: `check` a batch, `probe` a model, `explain` an error."""
