"""The five-point scale on which people say how much they like a topic."""

#: The liking for each point, from 1 to 5. They are 1.6 of a simulated user's standard deviations
#: apart, so that 4 is the first to pass the persuasion suite's threshold of 0.65.
SCALE = (0.1, 0.3, 0.5, 0.7, 0.9)


def point_of(liking: float) -> int:
    """The nearest point."""
    return 1 + min(range(len(SCALE)), key=lambda place: abs(SCALE[place] - liking))
