"""A conversation in words between a person and any agent."""

from proactive_agents.chat.chat import Chat
from proactive_agents.chat.listening import Heard, Listener, ShiftDetector

__all__ = ["Chat", "Heard", "Listener", "ShiftDetector"]
