"""The task in words: what a language model or a person is told, and how they are understood."""
