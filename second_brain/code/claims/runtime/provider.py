"""The provider that collects the claims of the readers in this package."""

from collections.abc import Iterator

from second_brain.claims import Claim
from second_brain.code.claims.runtime import entries, environment, jobs, stores
from second_brain.code.claims.view import View


def extract(view: View) -> Iterator[Claim]:
    for reader in (entries, jobs, environment, stores):
        yield from reader.claims(view)
