"""The I-Pro paper, rerun: its sweeps, tables, figures and claims."""
