"""A conversation in words between a person and any agent."""

from proactive_agents.chat.conversation import Chat
from proactive_agents.chat.listening import Heard, Listener, ShiftDetector
from proactive_agents.chat.wording import is_chinese_world

__all__ = ["Chat", "Heard", "Listener", "ShiftDetector", "is_chinese_world"]
