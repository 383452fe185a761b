"""The report of a run: its format, how it is built and how it reads."""
