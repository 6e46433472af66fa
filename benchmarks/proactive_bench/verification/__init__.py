"""Checks a folder of results, which may come from anyone."""
