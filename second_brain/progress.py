"""How slow work reports its progress."""

from collections.abc import Callable

Progress = Callable[[int, int], object]  # Is told how many steps are done, and of how many.
