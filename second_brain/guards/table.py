"""The table of guards for shell commands. A new guard needs a function and a row here.

A guard is a function `(step, context, earlier)` that yields a `Verdict` for each danger in the
step. `earlier` holds the steps before it in the same command line. Rows name their functions as
text, so that a hook imports no guard for a command that has none of the trigger words.
"""

import re

TYPE_CHECKING = False  # `hooks/harmless.py` says why `typing` is not imported.
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence

    from second_brain.guards.steps import Step
    from second_brain.guards.verdicts import GuardContext, Verdict

    Check = Callable[[Step, GuardContext, Sequence[Step]], Iterator[Verdict]]

MAX_SEARCHED_CHARS = 1_000_000


class Guard:
    def __init__(self, function: str, setting: str, triggers: str, asks_git: bool = False) -> None:
        self.function = function  # `module.function`, in this package.
        self.setting = setting  # The setting that switches it on.
        # The words of all rows are pooled. A line with none of them, and no redirection, is not
        # parsed, so each dangerous command must contain one. A word is letters, digits, _ and -.
        self.triggers = triggers
        self.asks_git = asks_git  # It starts git, so it is given only so many git commands.

    def load(self) -> "Check":
        from importlib import import_module

        module, _, name = self.function.partition(".")
        check: Check = getattr(import_module(f"second_brain.guards.{module}"), name)
        return check


# This row stands for the files that a step writes. `calls` gives each of them to `writes.judge`
# once, which has a setting for each place that it protects.
FILE_WRITES = Guard("", "", "tee mv cp ln install truncate unlink sed perl ssh-keygen")

# When several guards object to one step with the same decision, the first one is reported first.
GUARDS = (
    Guard("deletes.check_recursive_delete", "tool_guard", "rm rimraf -delete rsync"),
    Guard(
        "deletes.check_disk_wipe",
        "tool_guard",
        "dd shred wipefs mkfs mke2fs mkswap blkdiscard sgdisk parted diskutil",
    ),
    Guard(
        "databases.check_database_wipe",
        "tool_guard",
        """psql mysql mariadb sqlite3 mongosh mongo redis-cli valkey-cli sqlcmd clickhouse-client
        cqlsh duckdb cockroach dropdb mysqladmin mongorestore pg_restore pg_dropcluster prisma
        drizzle-kit artisan db pg flush reset_db downgrade drop dropAll drop-all fresh zero
        rollback""",
    ),
    Guard("history.check_hg_and_svn", "tool_guard", "hg svn"),
    Guard("network.check_download_and_run", "tool_guard", "curl wget fetch"),
    Guard(
        "network.check_secret_leak",
        "credential_guard",
        "curl wget fetch http https nc ncat netcat socat ssh scp sftp mail sendmail s3 gsutil gh",
    ),
    FILE_WRITES,
    Guard(
        "services.check_service_wipe",
        "tool_guard",
        """down prune remove delete del un uninstall destroy -destroy --destroy --delete unpublish
        purge rb aws az rabbitmqctl lvremove vgremove crontab rclone ddev --no-backup""",
    ),
    Guard("history.check_force_push", "tool_guard", "push", asks_git=True),
    Guard(
        "history.check_discarded_changes",
        "tool_guard",
        "reset checkout checkout-index restore clean stash switch read-tree rm",
        asks_git=True,
    ),
    Guard(
        "history.check_removals", "tool_guard", "worktree deinit branch clean reflog", asks_git=True
    ),
)
TRIGGER_WORDS = frozenset(word for guard in GUARDS for word in guard.triggers.split())


def needs_parsing(line: str) -> bool:
    """Whether a guard could object to the line: it has a trigger word or writes to a file."""
    if len(line) > MAX_SEARCHED_CHARS:
        return True
    is_redirected = ">" in re.sub(r">&\d|> ?/dev/null", "", line)
    return is_redirected or not TRIGGER_WORDS.isdisjoint(re.findall(r"[\w-]+", line))


def names_sb(line: str) -> bool:
    """Whether the line may run `sb`, some of whose commands need the person's approval."""
    return bool(re.search(r"\bsb\b", line))


def may_run(line: str, anchor: str) -> bool:
    """Whether the line has the program of a note's `command:` anchor. Only a parser can be sure."""
    words = (word for word in anchor.removeprefix("command:").split() if "=" not in word)
    return next(words, "\0").rpartition("/")[2] in line
