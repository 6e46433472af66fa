"""The `human` render mode's window."""

import os
import warnings
from typing import Any

import numpy as np

from proactive_gym.utils.extras import naming_the_extra


class Window:
    """Opens on the first frame. Once the viewer closes it, it stays closed until `close()`."""

    def __init__(self, fps: float = 1) -> None:
        self._fps = fps
        self._clock: Any = None
        self._dismissed = False

    @naming_the_extra()
    def show(self, frame: np.ndarray) -> None:
        if self._dismissed:
            return
        # Otherwise SDL turns SIGTERM into an event, and the process outlives `kill`.
        os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")
        os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
        import pygame

        # pygame has one display a process, which another environment may have closed.
        screen = pygame.display.get_surface()
        if screen is None:
            pygame.display.init()
            if pygame.display.get_driver() == "offscreen" and "SDL_VIDEODRIVER" not in os.environ:
                warnings.warn('There is no display: use render_mode="rgb_array"', stacklevel=2)
            pygame.display.set_caption("Proactive Gym")
            screen = pygame.display.set_mode(frame.shape[1::-1])
        self._clock = self._clock or pygame.time.Clock()
        if any(event.type == pygame.QUIT for event in pygame.event.get()):
            self.close()
            self._dismissed = True
            return
        pygame.surfarray.blit_array(screen, frame.swapaxes(0, 1))
        pygame.display.flip()
        self._clock.tick(self._fps)

    def close(self) -> None:
        if self._clock is not None:
            import pygame

            pygame.display.quit()
        self._clock = None
        self._dismissed = False

    def __reduce__(self) -> tuple[type, tuple[float]]:
        # A copied environment gets a window that isn't open yet.
        return type(self), (self._fps,)
