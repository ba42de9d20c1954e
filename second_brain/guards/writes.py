"""Writes to places that are not the agent's: our own files, keys, and shell start-up files."""

import os
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from second_brain.guards.script import UNKNOWN, Step, located
from second_brain.guards.verdicts import Scene, Verdict, real, shown

SENSITIVE = """.ssh .aws .azure .gnupg .kube/config .config/gcloud .config/gh .docker/config.json
    .netrc .git-credentials .npmrc .pypirc .bashrc .bash_profile .bash_login .profile .zshrc .zshenv
    .zprofile .zlogin .config/fish/config.fish .config/powershell Documents/PowerShell""".split()


def targets(step: Step) -> list[str]:
    """The files that a step would write, replace or remove."""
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
        into = real(located(step.cwd, operands[-1])).is_dir()
        found += (
            [f"{operands[-1]}/{os.path.basename(o)}" for o in operands[:-1]]
            if into
            else operands[-1:]
        )
    elif program in ("sed", "perl") and any(
        re.match(r"-[0Enprsz]*i|--in-place", w) for w in step.words
    ):
        found += list(filter(None, operands))[
            not any(w.startswith("--expression=") for w in step.words) :
        ]
    elif program in ("curl", "wget", "ssh-keygen"):
        flags = {"curl": r"-[a-zA-Z]*o|--output", "wget": r"-[a-z]*O", "ssh-keygen": "-f"}[program]
        is_reading = program == "ssh-keygen" and step.has("lyFR")
        found += [b for a, b in pairwise(step.words) if re.fullmatch(flags, a) and not is_reading]
    found += [word[3:] for word in step.words if program == "dd" and word.startswith("of=")]
    paths = (located(step.cwd, word) for word in found[:200] if word)
    return [path for path in paths if not path.startswith((UNKNOWN, "/dev/null", "/dev/std"))]


def judge(file: str, scene: Scene) -> Iterator[Verdict]:
    settings, place = scene.settings, real(file)
    spelled = Path(os.path.abspath(file.replace(UNKNOWN, "_")))
    state, wiki = real(str(settings.home)), real(str(settings.wiki))
    if settings.hot_tier_guard and place == state / "config.json":
        yield Verdict(
            "settings",
            "ask",
            "Claude wants to change Second Brain's settings.",
            "`sb config set`, which shows the change.",
        )
    elif settings.hot_tier_guard and place.is_relative_to(state) and not place.is_relative_to(wiki):
        reason = (
            f"{shown(place.name)} is Second Brain's own, and an edit would pass for the person's."
        )
        yield Verdict(
            "hot-tier-write", "deny", reason, "pin_to_project, pin_to_user or archive_to_wiki."
        )
    elif (
        settings.wiki_write_guard
        and place.is_relative_to(wiki)
        and place.suffix.lower() in (".md", "")
    ):
        reason = (
            f"{shown(place.name)} is in the wiki, where an edit passes for the person's own word."
        )
        # Someone who starts a session in their vault wants help with it.
        decision = (
            "ask" if scene.root.is_relative_to(wiki) or wiki.is_relative_to(scene.root) else "deny"
        )
        yield Verdict(
            "wiki-write", decision, reason, "knowledge_remember, which records who wrote it."
        )
    homes = (scene.home, settings.user_home)
    for name in SENSITIVE if settings.symlink_guard else ():
        if place.is_relative_to(real(str(scene.home / name))) and place.name != "known_hosts":
            is_direct = any(spelled.is_relative_to(home / name) for home in homes)
            # A repository of dotfiles is where they really live.
            if is_direct or not place.is_relative_to(scene.root):
                how = (
                    "It writes to"
                    if is_direct
                    else f"{shown(spelled.name)} is a link, and leads into"
                )
                reason = f"{how} ~/{name}, which holds keys or runs in every shell."
                yield Verdict(
                    "sensitive-write",
                    "ask" if is_direct else "deny",
                    reason,
                    "show the person the lines to add.",
                )
