"""The task, and nothing else. Equation numbers are the I-Pro paper's. Start at `turn.py`.

These are plain functions of one `Dialogue`, which `backend` compiles. Set NUMBA_DISABLE_JIT=1 to
step through them in a debugger.
"""
