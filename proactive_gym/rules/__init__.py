"""The rules of the task, once, as numba functions over arrays. Start reading at `turn.py`."""
