"""What the code does when it runs: entry points, jobs, environment variables and data stores."""

from collections.abc import Iterator

from second_brain.brain.runtime import entries, environment, jobs, stores
from second_brain.brain.view import View
from second_brain.claims import Claim


def extract(view: View) -> Iterator[Claim]:
    for reader in (entries, jobs, environment, stores):
        yield from reader.claims(view)
