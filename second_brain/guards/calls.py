"""Judging one call before it runs. The hook and `sb guard explain` both ask here."""

import json
import re
import time
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from second_brain.guards.confirm import is_ours
from second_brain.guards.steps import Step
from second_brain.guards.verdicts import GuardContext, Verdict
from second_brain.records import EDIT_TOOLS, SHELL_TOOLS

MAX_SECONDS = 0.5
MAX_GIT_STEPS = 30  # Each may start git.
MAX_SEARCHED_CHARS = 1_000_000
TOO_LONG = Verdict(
    "too-long", "ask", "The call is too long to be judged in full.", "split it into shorter ones."
)
# A line with none of these words, and no redirection, can break no rule, and is not parsed.
WATCHED = frozenset(
    """rm rimraf -delete rsync push reset checkout restore clean stash switch dd shred wipefs mke2fs
    mkswap blkdiscard sgdisk parted diskutil psql mysql mariadb sqlite3 mongosh mongo redis-cli
    valkey-cli sqlcmd clickhouse-client dropdb mysqladmin prisma db flush reset_db downgrade artisan
    pg curl wget fetch http https nc ncat netcat socat ssh scp sftp mail sendmail s3 gsutil gh
    tee mv cp ln install truncate unlink sed perl ssh-keygen mkfs
    worktree branch reflog deinit read-tree down prune remove delete del un uninstall
    destroy -destroy --destroy --delete unpublish purge rb aws az --no-backup rabbitmqctl lvremove
    vgremove crontab drop dropAll drop-all fresh zero rollback drizzle-kit mongorestore pg_restore
    pg_dropcluster cqlsh duckdb cockroach checkout-index hg svn rclone ddev""".split()
)


class Judgement(NamedTuple):
    verdicts: list[Verdict]  # Denials first.
    written: list[str]  # The files that a command would write.


def judge(tool: str, given: Mapping[str, Any], scene: GuardContext) -> Judgement:
    """Raises `ValueError` for a command that cannot be parsed."""
    written: list[str] = []
    found = dict.fromkeys(_verdicts(tool, given, scene, written))
    return Judgement(sorted(found, key=lambda verdict: verdict.decision != "deny"), written)


def _verdicts(
    tool: str, given: Mapping[str, Any], scene: GuardContext, written: list[str]
) -> Iterator[Verdict]:
    if tool in SHELL_TOOLS and given.get("command"):  # Monitor may be given a WebSocket instead.
        line = str(given.get("command") or "")
        yield from _own_rules(line, scene)
        if tool == "PowerShell" or _is_watched(line):
            yield from _command(tool, line, scene, written)
    elif tool in EDIT_TOOLS:
        from second_brain.guards import writes

        if file := str(given.get("file_path") or given.get("notebook_path") or ""):
            is_whole = re.match(r"[/\\]|\w:", file)
            yield from writes.judge(file if is_whole else f"{scene.cwd}/{file}", scene)
    elif scene.settings.credential_guard and not is_ours(tool):
        from second_brain.guards import network

        target = given["ws"] if isinstance(given.get("ws"), dict) else given
        hosts = re.findall(r"^\w+://([\w.-]+)", str(target.get("url", "")))
        yield from network.in_text(json.dumps(given).replace("\\n", "\n"), hosts)


def _is_watched(line: str) -> bool:
    if len(line) > MAX_SEARCHED_CHARS:
        return True
    is_redirected = ">" in re.sub(r">&\d|> ?/dev/null", "", line)
    return is_redirected or not WATCHED.isdisjoint(re.findall(r"[\w-]+", line))


def _command(tool: str, line: str, scene: GuardContext, written: list[str]) -> Iterator[Verdict]:
    from second_brain import log
    from second_brain.guards import databases, deletes, history, network, script, services, writes

    read, settings = script.read, scene.settings
    if tool == "PowerShell":
        from second_brain.guards.powershell import read
    known = {"HOME": settings.user_home, "CLAUDE_PROJECT_DIR": scene.root, "SB_HOME": settings.home}
    steps, unread = read(line, scene.cwd, {name: path.as_posix() for name, path in known.items()})
    is_cut = bool(unread) and (tool == "PowerShell" or _is_watched("\n".join(unread)))
    rules = [deletes.recursive, deletes.disks, databases.wipes, history.reverts, network.downloads]
    rules = rules * settings.tool_guard + [network.leaks] * settings.credential_guard
    deadline, judged = time.process_time() + MAX_SECONDS, set()

    def files(step: Step) -> Iterator[Verdict]:
        for file in writes.targets(step):
            if file not in judged and time.process_time() < deadline:
                judged.add(file)
                written.append(file)
                yield from writes.judge(file, scene)

    asked = 0
    for number, step in enumerate(steps):
        checks = [rule(step, scene) for rule in rules] + [files(step)]
        if settings.tool_guard:
            checks.append(services.drops(step, scene, steps[:number]))
        if settings.tool_guard and step.program == "git" and _is_watched(" ".join(step.words)):
            asked += 1
            if asked <= MAX_GIT_STEPS:
                checks += [rule(step, scene, steps[:number]) for rule in history.RULES]
        for check in checks:
            try:
                yield from check
            except Exception as error:  # noqa: BLE001 - the other steps are still judged.
                log.error(settings.home, "guard, which let one step pass", error)
        if time.process_time() >= deadline:
            is_cut = True
            break
    if settings.tool_guard and (is_cut or asked > MAX_GIT_STEPS):
        yield TOO_LONG


def _own_rules(line: str, scene: GuardContext) -> Iterator[Verdict]:
    for entry in filter(None, map(str.strip, scene.settings.guard_rules.split(","))):
        decision = "ask" if entry.startswith("ask:") else "deny"
        named = entry.removeprefix(f"{decision}:").strip()
        if scene.settings.tool_guard and named and named.split()[0] in line:
            from second_brain import shell

            if shell.runs(line, named):
                reason = f"The person has a rule against `{named}`."
                yield Verdict("own-rule", decision, reason, "ask them to run it.")
