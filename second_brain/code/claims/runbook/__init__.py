"""How to install, build, test, lint and run a repository. A command is a hypothesis until run."""

from second_brain.claims import Claim, Repository


def extract(repository: Repository) -> list[Claim]:
    # Hooks import this package for its evidence, and need none of the readers.
    from second_brain.code.claims.runbook import conventions, pipelines, python, ranking, scripts

    readers = (scripts, python, conventions, pipelines)
    return ranking.claims(
        repository, [each for reader in readers for each in reader.commands(repository)]
    )
