"""Plumbing that all three packages use."""
