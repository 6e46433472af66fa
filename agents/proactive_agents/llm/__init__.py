"""An agent and a user, each played by a language model."""

from proactive_agents.llm.agent import LLMAgent
from proactive_agents.llm.models import local_model
from proactive_agents.llm.user import LLMUser

__all__ = ["LLMAgent", "LLMUser", "local_model"]
