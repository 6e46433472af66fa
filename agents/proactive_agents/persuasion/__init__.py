"""Agents for the persuasion suite, where the goal must be accepted. Each has its own module."""
