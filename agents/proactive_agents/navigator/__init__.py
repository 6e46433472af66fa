"""`navigator`, our best agent, and `oracle`, the same network told the user's preferences."""

from proactive_agents.navigator.agent import Navigator, NavigatorWithoutLookahead, Oracle

__all__ = ["Navigator", "NavigatorWithoutLookahead", "Oracle"]
