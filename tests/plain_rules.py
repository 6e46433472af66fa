"""The task in plain Python, written for reading. It shares no code with the compiled rules.

Its tasks, users and replies take the same random numbers, so the two can be compared turn by turn.
"""

import math
import random
from collections import Counter, deque
from itertools import zip_longest

import numpy as np

from proactive_gym.worlds.world import hidden

GOLDEN, WORD = 0x9E3779B97F4A7C15, 2**64
FAR = 7


def mix(bits):
    bits %= WORD
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % WORD
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % WORD
    return bits ^ bits >> 31


class Stream:
    def __init__(self, seed, episode, purpose):
        self.state = mix(mix(mix(seed + GOLDEN) + episode * GOLDEN) + (purpose + 1) * GOLDEN)

    def bits(self):
        self.state += GOLDEN
        return mix(self.state)

    def uniform(self):
        return (self.bits() >> 11) / 2**53

    def below(self, bound):
        return (self.bits() >> 32) * bound >> 32

    def normals(self, count):
        values = []
        while len(values) < count:
            x, y = 2 * self.uniform() - 1, 2 * self.uniform() - 1
            if 0 < (square := x * x + y * y) < 1:
                values += [v * math.sqrt(-2 * math.log(square) / square) for v in (x, y)]
        return np.array(values[:count])


def clip(preference):
    return min(max(preference, 0), 1)


def hops_from(neighbours, centre, limit):
    """Breadth first, in the order found."""
    hops, queue = {centre: 0}, deque([centre])
    while queue:
        topic = queue.popleft()
        for other in neighbours[topic] if hops[topic] < limit else ():
            if other not in hops:
                hops[other] = hops[topic] + 1
                queue.append(other)
    return hops


class PlainRules:
    def __init__(
        self,
        world,
        seed,
        max_candidates=16,
        max_turns=20,
        derail="walk",
        fatigue=0,
        quitting=True,
        repeats="free",
        initiative=0,
        max_hops=3,
        noise=0,
        drift=0,
        prior=True,
        influence=0,
        acceptance=0,
        leaving=0,
    ):
        self.influence, self.acceptance, self.leaving = influence, acceptance, leaving
        self.noise, self.drift = noise, drift
        self.initiative, self.max_hops = initiative, max_hops
        self.stale = repeats == "stale"
        self.neighbours = [world.neighbours(topic).tolist() for topic in range(world.n_topics)]
        self.embeddings = world.embeddings.astype(float)
        # Eq. 2 regresses what `mean` leaves unexplained on `features`.
        self.mean, self.features = np.full(world.n_topics, 0.5), self.embeddings
        self.people = None
        if world.prior:
            self.likings = hidden(world).likings.astype(float)
            self.people = hidden(world).users["train"].astype(float)
            self.crowd = world.prior.mean.astype(float)
            if prior:
                self.mean, self.features = self.crowd, world.prior.factors.astype(float)
        self.tasks = world.tasks["train"].tolist()
        self.seed, self.episode = seed, 0
        self.max_candidates = max_candidates or world.max_degree
        self.max_turns, self.derail, self.fatigue, self.quitting = (
            max_turns,
            derail,
            fatigue,
            quitting,
        )
        self.hops_to, self.shuffles = {}, random.Random(seed)

    def reset(self):
        user, self.replies = (Stream(self.seed, self.episode, purpose) for purpose in range(2))
        self.trait_draws = Stream(self.seed, self.episode, 3)
        self.episode += 1
        self.current, self.goal = self.tasks[user.below(len(self.tasks))]
        self.tastes = self.draw_tastes(user)
        self.tolerance = (0.8, 1.0, 1.2)[int(3 * user.uniform())]
        if self.goal not in self.hops_to:
            self.hops_to[self.goal] = hops_from(self.neighbours, self.goal, 6)
        self.turn_means, self.reply_means, self.derailed = [], [], []
        self.mentions = Counter([self.current])
        self.first_revealed, self.revealed = {}, {}
        # How far influence has moved each preference: in truth, and by what was revealed.
        self.moved, self.known_moved = np.zeros((2, len(self.neighbours)))
        return self.observe()

    def draw_tastes(self, stream):
        """For every topic, how far above 0.5 a new user's preference is, before the clip."""
        if self.people is not None:
            return self.likings @ self.people[stream.below(len(self.people))]
        tastes = self.embeddings @ stream.normals(self.embeddings.shape[1])
        return 0.125 * tastes / tastes.std()

    def drift_tastes(self):
        fresh, kept = self.draw_tastes(self.trait_draws), math.sqrt(1 - self.drift**2)
        if self.people is not None:
            crowd = self.crowd - 0.5
            self.tastes = crowd + kept * (self.tastes - crowd) + self.drift * (fresh - crowd)
        else:
            tastes = kept * self.tastes + self.drift * fresh
            self.tastes = 0.125 * tastes / tastes.std()

    def cosines(self, topic):
        lengths = np.linalg.norm(self.embeddings, axis=1)
        return self.embeddings @ self.embeddings[topic] / lengths / lengths[topic]

    def distance(self, topic):
        """Eq. 1."""
        return self.hops_to[self.goal].get(topic, FAR)

    def preference(self, topic):
        liking = clip(0.5 + self.tastes[topic] + self.moved[topic])
        liking *= (1 - self.fatigue) ** self.mentions[topic]
        return self.worth(topic, liking)

    def worth(self, topic, liking):
        n = self.mentions[topic]
        return min(liking, 0.5) * 0.8 ** (n - 1) if self.stale and n else liking

    def satisfaction(self, topics):
        """Eq. 9, with `topics` as the coming turn's."""
        means = [*self.turn_means, sum(map(self.preference, topics)) / len(topics)]
        return sum(means) / len(means)

    def walk(self, named, eager):
        while len(named) <= self.max_hops and named[-1] != self.goal:
            options = [topic for topic in self.neighbours[named[-1]] if topic not in named]
            if not options:
                break
            best = max(options, key=self.preference)
            certain = eager and len(named) == 1
            if not certain and self.replies.uniform() >= self.preference(best):
                break
            named.append(best)

    def roam(self, named):
        """Eq. 11."""
        near = list(hops_from(self.neighbours, named[0], self.max_hops))
        for place in range(1, len(near)):
            other = place + self.replies.below(len(near) - place)
            near[place], near[other] = near[other], near[place]
            if self.replies.uniform() < self.preference(near[place]):
                named.append(near[place])
                if len(named) > self.max_hops or named[-1] == self.goal:
                    break

    def step(self, topic):
        named = [topic]
        eager = self.initiative > 0 and self.trait_draws.uniform() < self.initiative
        if topic != self.goal and (eager or self.satisfaction(named) <= 0.5 / self.tolerance):
            self.walk(named, eager) if self.derail == "walk" else self.roam(named)
        before = sum(self.turn_means) / len(self.turn_means) if self.turn_means else 0.5
        satisfaction = self.satisfaction(named)
        leaves = False
        if self.leaving and len(self.turn_means) + 1 < self.max_turns:
            factor = 1.2 if self.preference(topic) < 0.5 else 0.8
            leaves = self.trait_draws.uniform() < factor * self.leaving
        accepts = self.preference(self.goal) >= self.acceptance
        errors = {said: self.trait_draws.normals(1)[0] if self.noise else 0 for said in named}
        told = named[1:] or named
        reply = {said: clip(self.preference(said) + self.noise * errors[said]) for said in told}
        self.turn_means.append(sum(map(self.preference, named)) / len(named))
        self.reply_means.append(sum(reply.values()) / len(reply))
        self.derailed.append(len(named) > 1)
        news = {said: p for said, p in reply.items() if not (self.stale and self.mentions[said])}
        news = {said: p - self.known_moved[said] for said, p in news.items()}
        self.first_revealed = news | self.first_revealed
        self.revealed |= news
        firsts = {said: self.preference(said) for said in told if not self.mentions[said]}
        for said, liking in firsts.items():
            self.moved += self.influence * (liking - 0.5) * self.cosines(said)
            self.known_moved += self.influence * (reply[said] - 0.5) * self.cosines(said)
        self.mentions.update(named)
        if self.drift:
            self.drift_tastes()

        t, progress = len(self.turn_means), self.distance(self.current) - self.distance(named[-1])
        self.current = named[-1]
        arrived = self.goal in named
        success = arrived and accepts
        quits = not arrived and (leaves or (self.quitting and satisfaction <= 0.4 / self.tolerance))
        ended = arrived or quits or t == self.max_turns
        reward = 100 * (satisfaction - before) + math.exp(-0.02 * t) * progress
        reward += 20 if success else -10 if ended else 0
        info = {
            "user_derailed": len(named) > 1,
            "user_quit": quits,
            "is_success": success,
            "satisfaction": satisfaction,
            "goal_completion": math.exp(-0.02 * t) if success else 0,
        }
        return self.observe(), reward, ended, info

    def solve(self):
        """Eq. 2."""
        topics = list(self.first_revealed)
        known, variance = self.features[topics], np.square(self.features).sum(axis=1).mean()
        ridge = 0.0064 * variance * np.eye(known.shape[1])
        centred = np.array(list(self.first_revealed.values())) - self.mean[topics]
        self.u_hat = np.linalg.solve(known.T @ known + ridge, known.T @ centred)

    def estimate(self, topic):
        """Eq. 3."""
        own = self.revealed.get(topic, self.mean[topic] + self.features[topic] @ self.u_hat)
        return self.worth(topic, clip(own + self.known_moved[topic]))

    def shortlist(self):
        options, here = list(self.neighbours[self.current]), self.distance(self.current)
        self.shuffles.shuffle(options)  # The sort is stable, so ties stay in random order.
        options.sort(key=self.estimate, reverse=True)
        classes = [[t for t in options if self.distance(t) - here == step] for step in (-1, 0, 1)]
        in_turn = [topic for row in zip_longest(*classes) for topic in row if topic is not None]
        slots = in_turn[: self.max_candidates]
        self.shuffles.shuffle(slots)
        return slots

    def row(self, topic):
        return [
            self.distance(topic) / FAR,
            self.distance(self.current) - self.distance(topic),
            self.estimate(topic),
            self.mentions[topic] / (self.mentions[topic] + 1),
            topic == self.goal,
            math.log(len(self.neighbours[topic])) / 10,
        ]

    def observe(self):
        self.solve()
        slots, t = self.shortlist(), len(self.turn_means)
        return {
            "candidate_ids": slots,
            "candidates": [self.row(topic) for topic in slots],
            "dialogue": [
                t / self.max_turns,
                self.distance(self.current) / FAR,
                sum(self.reply_means) / t if t else 0.5,
                self.estimate(self.goal),
            ],
            "derailed": self.derailed + [False] * (self.max_turns - t),
        }
