"""Guards against writing to Second Brain's own files, to keys, and to shell start-up files."""

import os
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from second_brain.environment import CONFIG
from second_brain.guards.steps import UNKNOWN, Step, absolute_path
from second_brain.guards.verdicts import GuardContext, Verdict, quote_word, resolve_path

SENSITIVE = """.ssh .aws .azure .gnupg .kube/config .config/gcloud .config/gh .docker/config.json
    .netrc .git-credentials .npmrc .pypirc .bashrc .bash_profile .bash_login .profile .zshrc .zshenv
    .zprofile .zlogin .config/fish/config.fish .config/powershell Documents/PowerShell""".split()
IN_PLACE = r"-[0Enprsz]*i|--in-place"


def targets(step: Step) -> list[str]:
    """Return the files that a step would write, replace or remove."""
    program, operands = step.program, step.operands
    found = list(step.writes)
    if program in ("tee", "rm", "mv", "truncate", "shred", "unlink"):
        found += operands
    elif program in ("cp", "install", "ln") and "-t" in step.words[:-1]:
        folder = step.words[step.words.index("-t") + 1]
        found += [f"{folder}/{os.path.basename(each)}" for each in step.without("-t").operands]
    elif program == "sqlite3" and not step.has("", "-readonly"):
        said = " ".join([*operands[1:], step.given])
        is_change = re.search(r"(?i)\b(?:insert|update|delete|drop|alter)\s", said)
        found += operands[:1] if is_change else []
    elif program in ("cp", "install", "ln", "rsync") and operands[1:]:
        *sources, last = operands
        is_folder = resolve_path(absolute_path(step.cwd, last)).is_dir()
        found += [f"{last}/{os.path.basename(each)}" for each in sources] if is_folder else [last]
    elif program in ("sed", "perl") and any(re.match(IN_PLACE, word) for word in step.words):
        has_script = any(word.startswith("--expression=") for word in step.words)
        found += list(filter(None, operands))[0 if has_script else 1 :]
    elif program in ("curl", "wget", "ssh-keygen"):
        flags = {"curl": r"-[a-zA-Z]*o|--output", "wget": r"-[a-z]*O", "ssh-keygen": "-f"}[program]
        is_reading = program == "ssh-keygen" and step.has("lyFR")
        found += [b for a, b in pairwise(step.words) if re.fullmatch(flags, a) and not is_reading]
    found += [word[3:] for word in step.words if program == "dd" and word.startswith("of=")]
    paths = (absolute_path(step.cwd, word) for word in found if word)
    return [path for path in paths if not path.startswith((UNKNOWN, "/dev/null", "/dev/std"))]


def judge(file: str, context: GuardContext) -> Iterator[Verdict]:
    """Object to writing `file`, whether by an edit tool or by a command."""
    place = resolve_path(file)
    yield from _check_memory_files(place, context)
    if context.settings.symlink_guard and place.name != "known_hosts":
        yield from _check_sensitive_files(
            Path(os.path.abspath(file.replace(UNKNOWN, "_"))), place, context
        )


def _check_memory_files(place: Path, context: GuardContext) -> Iterator[Verdict]:
    settings, name = context.settings, quote_word(place.name)
    state, wiki = resolve_path(str(settings.home)), resolve_path(str(settings.wiki))
    in_wiki = place.is_relative_to(wiki)
    if settings.hot_tier_guard and place == state / CONFIG:
        reason = "Claude wants to change Second Brain's settings."
        yield Verdict("settings", "ask", reason, "`sb config set`, which shows the change.")
    elif settings.hot_tier_guard and place.is_relative_to(state) and not in_wiki:
        reason = f"{name} is Second Brain's file, and a direct edit would count as the person's."
        instead = "pin_to_project, pin_to_user or archive_to_wiki."
        yield Verdict("hot-tier-write", "deny", reason, instead)
    elif settings.wiki_write_guard and in_wiki and place.suffix.lower() in (".md", ""):
        reason = f"{name} is in the wiki, where a direct edit would count as the person's."
        instead = "knowledge_remember, which records who wrote it."
        # Someone who starts a session in their vault wants help with it.
        is_working_in_wiki = context.root.is_relative_to(wiki) or wiki.is_relative_to(context.root)
        yield Verdict("wiki-write", "ask" if is_working_in_wiki else "deny", reason, instead)


def _check_sensitive_files(spelled: Path, place: Path, context: GuardContext) -> Iterator[Verdict]:
    homes, instead = (context.home, context.settings.user_home), "show the person the lines to add."
    for name in SENSITIVE:
        if not place.is_relative_to(resolve_path(str(homes[0] / name))):
            continue
        what = f"~/{name}, which holds keys or runs in every shell."
        if any(spelled.is_relative_to(home / name) for home in homes):
            yield Verdict("sensitive-write", "ask", f"It writes to {what}", instead)
        elif not place.is_relative_to(context.root):  # The project may be a repository of dotfiles.
            reason = f"{quote_word(spelled.name)} is a link, and leads into {what}"
            yield Verdict("sensitive-write", "deny", reason, instead)
