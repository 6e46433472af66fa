"""Stable-Baselines3: an adapter, DQN with action masks, and the stock algorithms."""
