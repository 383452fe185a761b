"""The decisions of a run, as pure functions and values. Nothing here does I/O."""
