"""One set of sequences, in any container, becomes a Field. No name of an entry is known here."""
