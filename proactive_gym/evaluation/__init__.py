"""Scores a policy: who it meets, how it is called, and what is reported."""
