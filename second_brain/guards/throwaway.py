"""Whether what a command drops is named as made for a test, and so is no loss.

It is if every target is named so, or if a place that holds them all is: a cluster, a namespace, a
database. Credentials, the files that a command reads and variables such as `CI` say nothing.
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
SECTIONS = r"-n|--namespace"  # Of a server, which has more than is in them.
SWITCHES = (
    r"-[fyqrRvAT]|-[a-zA-Z]{2,3}|--?(?:force|yes|quiet|recursive|all|rm|if-exists|auto-approve"
    r"|ignore-not-found|wait|now|volumes|delete|no-\S+|skip-\S+)"
)


class Argument(NamedTuple):
    option: str  # The option or the variable that it may be the value of.
    value: str


def arguments(words: Sequence[str], switches: str = SWITCHES) -> list[Argument]:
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
    """Those that are set for the step alone."""
    return arguments([word for words in shell.split(f": {step.setting}") for word in words[1:]])


def values(given: Iterable[Argument], options: str) -> list[str]:
    return [value for option, value in given if re.fullmatch(options, option)]


def places(given: Sequence[Argument], options: str) -> list[str]:
    """A path, such as a socket's, names none."""
    found = values(given, options)
    return [value for value in found if value[:1] != "/" or value == TEMPORARY]


def file_name(path: str, parts: int = 1) -> str:
    """What names a file that is itself the target. Where it is kept outside a project does not."""
    is_outside = re.match(r"/|\.\./|\w+:/", path)
    return "/".join(path.rstrip("/").split("/")[-parts:]) if is_outside else path


def is_named(name: str) -> bool:
    """The last word decides: `prod_copy_tmp` is throwaway, and `ci-prod` is not."""
    name = re.sub(r"(?<![^/])[^/@]*@|\?.*", "", name[:300])  # Less a login, and a URL's query.
    after = re.split(THROWAWAY, name)[1:]
    return bool(after) and not re.search(LIVE, after[-1])


def covers(targets: Sequence[str], within: Sequence[str]) -> bool:
    if targets and all(map(is_named, targets)):
        return True
    if any(re.search(EMULATED, place) for place in within):
        return True
    is_live = any(re.search(LIVE, name) and not is_named(name) for name in (*targets, *within))
    return not is_live and any(map(is_named, within))
