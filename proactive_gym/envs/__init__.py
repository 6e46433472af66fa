"""The Gymnasium environments: thin adapters over one batch of dialogues."""
