"""Telling from its name whether something that a command destroys was made for a test.

It was if every target has such a name, or if a place that holds them all does: a cluster, a
namespace, a database. Credentials, the files that a command reads and variables such as `CI` are no
evidence.
"""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from second_brain import shell
from second_brain.guards.steps import TEMPORARY, Step

WORD = r"(?i)(?<![a-z])(?:{})(?![a-z])"
THROWAWAY = WORD.format(r"tests?|testing|testdb|te?mp|ci|e2e|scratch|preview|pr-\d+")
LIVE = WORD.format("prod|production|live")
EMULATED = r"(?i)^(?:minikube|localstack|kind-.*|k3d-.*)$"
# Options and variables, by what their value names.
SERVERS = (
    r"--(?:kube-)?context|-[hHS]|--host|--server|--endpoint-url|--project(?:-name)?|-g"
    r"|--resource-group|--stack|--stage|--env(?:ironment)?|--settings|-a|--app"
    r"|\w*_HOST|PGHOST|DOCKER_CONTEXT|AWS_ENDPOINT_URL|COMPOSE_PROJECT_NAME|TF_WORKSPACE"
)
SECTIONS = r"-n|--namespace"  # These name only a part of a server.
SWITCHES = (
    r"-[fyqrRvAT]|-[a-zA-Z]{2,3}|--?(?:force|yes|quiet|recursive|all|rm|if-exists|auto-approve"
    r"|ignore-not-found|wait|now|volumes|delete|no-\S+|skip-\S+)"
)


class Argument(NamedTuple):
    option: str  # The option or the variable that it may be the value of.
    value: str


def arguments(words: Sequence[str], switches: str = SWITCHES) -> list[Argument]:
    """Pair each value with the option before it. `switches` matches options that take no value."""
    found, option = [], ""
    for word in words:
        if named := re.fullmatch(r"(?s)(--?[\w-]+|[A-Z][A-Z\d_]*)=(.*)", word):
            found.append(Argument(named[1], named[2]))
        elif word[:1] != "-" or word == "-":
            found.append(Argument(option, word))
        is_open = word[:1] == "-" and word.strip("-") and not named
        option = word if is_open and not re.fullmatch(switches, word) else ""
    return found


def variables(step: Step) -> list[Argument]:
    """Return the variables that are set for this step alone."""
    return arguments([word for words in shell.split(f": {step.setting}") for word in words[1:]])


def values(given: Iterable[Argument], options: str) -> list[str]:
    """Return the values of the options that match the pattern `options`."""
    return [value for option, value in given if re.fullmatch(options, option)]


def places(given: Sequence[Argument], options: str) -> list[str]:
    """Return the values that name a server or database. A path, such as a socket, names none."""
    found = values(given, options)
    return [value for value in found if value[:1] != "/" or value == TEMPORARY]


def file_name(path: str, parts: int = 1) -> str:
    """Return the part of a target's path that names it. Folders outside the project do not."""
    is_outside = re.match(r"/|\.\./|\w+:/", path)
    return "/".join(path.rstrip("/").split("/")[-parts:]) if is_outside else path


def is_throwaway_name(name: str) -> bool:
    """Whether a name marks something as disposable.

    The last such word decides: `prod_copy_tmp` is disposable, and `ci-prod` is not.
    """
    name = re.sub(r"(?<![^/])[^/@]*@|\?.*", "", name[:300])  # Drop a URL's login and query.
    after = re.split(THROWAWAY, name)[1:]
    return bool(after) and not re.search(LIVE, after[-1])


def is_throwaway(targets: Sequence[str], within: Sequence[str]) -> bool:
    """Whether the targets, or the places that they are `within`, are named as disposable."""
    if targets and all(map(is_throwaway_name, targets)):
        return True
    if any(re.search(EMULATED, place) for place in within):
        return True
    is_live = any(
        re.search(LIVE, name) and not is_throwaway_name(name) for name in (*targets, *within)
    )
    return not is_live and any(map(is_throwaway_name, within))
