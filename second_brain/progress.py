"""How slow work reports its progress."""

from collections.abc import Callable

Progress = Callable[[int, int], object]  # It is called with the steps done, and the steps in all.
