"""What learners share: the trainer, networks and memory."""
