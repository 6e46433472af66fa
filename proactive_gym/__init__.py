from proactive_gym.storage import atomic_path, cache_dir, write_text
from proactive_gym.terminal import printable

__all__ = ["atomic_path", "cache_dir", "printable", "write_text"]
