"""Wrappers for other libraries and for language models."""
