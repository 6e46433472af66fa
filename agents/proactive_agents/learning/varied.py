"""Training on many synthetic worlds and kinds of user, as the shipped weights were."""

from typing import Any

from proactive_agents.learning.tradeoff_agent import TradeoffAgent
from proactive_agents.learning.worlds import varied_world, with_crowd
from proactive_agents.lifecycle.training import Training
from proactive_gym.utils import checks


class VariedAgent(TradeoffAgent):
    """`varied_worlds` is how many synthetic worlds to train on, beside those that it is given.

    Every third comes a second time, with a generated population in place of random tastes.
    """

    def __init__(
        self,
        tradeoff: float = 0.5,
        varied_worlds: int = 0,
        learning_rate: float = 2e-3,
        device: str = "cpu",
    ) -> None:
        super().__init__(tradeoff, learning_rate, device)
        self.varied_worlds = checks.integer("varied_worlds", varied_worlds, 0)

    def places(self, training: Training) -> list[dict[str, Any]]:
        if not self.varied_worlds:
            return super().places(training)
        plain = [varied_world(number) for number in range(self.varied_worlds)]
        crowds = [
            with_crowd(world, number) for number, world in enumerate(plain) if number % 3 == 0
        ]
        training.generated_worlds, worlds = plain + crowds, [*training.worlds, *plain]
        usual = training.settings_in(training.world)
        mixed = [*worlds[::3], *crowds]
        kinds = [
            (worlds[::2], {}),
            (worlds[1::2], {}),
            (crowds, {}),
            (worlds, {}),
            (mixed, {"initiative": 0.3, "noise": 0.1, "max_hops": 2}),
            (mixed, {"initiative": 0.1, "noise": 0.04}),
        ]
        return [traits | usual | {"world": chosen} for chosen, traits in kinds]
