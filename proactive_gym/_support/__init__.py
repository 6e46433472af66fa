"""Plumbing that all three packages share. Nothing here is public."""
