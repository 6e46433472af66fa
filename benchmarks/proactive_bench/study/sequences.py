"""Counterbalancing: the agents and tasks that each participant is given, in order."""

from collections.abc import Mapping

Sequence = list[tuple[int, int]]  # An agent and a task for each dialogue.


def agent_orders(n_agents: int) -> list[list[int]]:
    """A Williams square: each agent comes equally often in each place, and after each other."""
    first = [(place + 1) // 2 * (1 if place % 2 else -1) for place in range(n_agents)]
    orders = [[(agent + shift) % n_agents for agent in first] for shift in range(n_agents)]
    return orders + [order[::-1] for order in orders if n_agents % 2 and n_agents > 1]


def all_sequences(n_agents: int, n_tasks: int, n_dialogues: int) -> list[Sequence]:
    """Every order of agents with every rotation of the tasks.

    Neighbours in the list share their tasks, so that even a few participants give each agent the
    same ones. Every other round of agents is reversed, as in ABBA, which cancels a steady drift.
    """
    sequences = []
    for first in sorted(range(n_tasks), key=lambda task: task % n_dialogues):
        for order in agent_orders(n_agents):
            agents = ([*order, *reversed(order)] * n_dialogues)[:n_dialogues]
            sequences.append([(agent, (first + at) % n_tasks) for at, agent in enumerate(agents)])
    return sequences


def next_sequence(n_sequences: int, taken: Mapping[int, int]) -> int:
    """The first of those that the fewest have finished or are still working on."""
    return min(range(n_sequences), key=lambda number: taken.get(number, 0))
