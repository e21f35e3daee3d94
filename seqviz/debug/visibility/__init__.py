"""Who sees whom: as a mask declares it (`attention`), and as a model does it (`influence`)."""
