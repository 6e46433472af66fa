"""What learners share: networks and memory."""
