"""A policy outside the simulator."""

from proactive_gym.conversation.conversation import Conversation

__all__ = ["Conversation"]
