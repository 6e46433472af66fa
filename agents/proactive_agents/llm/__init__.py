"""An agent, a user and a speaker, each played by a language model."""

from proactive_agents.llm.agent import LLMAgent
from proactive_agents.llm.examples import chat_examples
from proactive_agents.llm.local import local_model
from proactive_agents.llm.models import ChatModel
from proactive_agents.llm.speaker import LLMSpeaker
from proactive_agents.llm.user import LLMUser

__all__ = ["ChatModel", "LLMAgent", "LLMSpeaker", "LLMUser", "chat_examples", "local_model"]
