"""From a read batch to a picture: views lay out a Scene, and painters paint it."""
