"""Noticing what a run can't report by itself, and telling someone."""
