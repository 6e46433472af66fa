"""I-Pro: a learned weight trades the goal against the user's liking."""

from proactive_agents.ipro.agents import IPro, IProDegrade, IProPaper
from proactive_agents.ipro.policy import IProPolicy
from proactive_agents.ipro.tuned import IProTuned, IProTunedPersuasion

__all__ = ["IPro", "IProDegrade", "IProPaper", "IProPolicy", "IProTuned", "IProTunedPersuasion"]
