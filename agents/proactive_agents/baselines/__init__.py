"""The learned baselines of the I-Pro paper. Each reads topic embeddings of one world."""
