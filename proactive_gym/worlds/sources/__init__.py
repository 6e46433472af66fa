"""The built-in worlds, and that of a user's own graph."""
