"""Whether a tool call takes in text from outside the project. `docs/trust.md` has the rules."""

import os
import re
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

from second_brain import git, shell
from second_brain.project import find_checkout
from second_brain.records import EDIT_TOOLS, SHELL_TOOLS
from second_brain.store.transcript import QUESTION_TOOL, TODO_TOOLS

# These bring in nothing, or only the output of a command that has been judged already.
HARMLESS_TOOLS = frozenset(
    """BashOutput CronCreate CronDelete CronList EnterPlanMode EnterWorktree ExitPlanMode
    ExitWorktree KillBash KillShell ListAgents ReportFindings ScheduleWakeup Skill SlashCommand
    StructuredOutput TaskGet TaskList TaskStop TodoRead ToolSearch""".split()
) | {QUESTION_TOOL, *TODO_TOOLS}
FILE_TOOLS = ("Read", "NotebookRead", "Grep", "Glob", "LS", "LSP")
# Programs that show what another host, or another model, has to say.
REMOTE = frozenset(
    """aria2c aws az browsh claude codex curl curlie dig doctl elinks fetch fly flyctl ftp gcloud
    gemini gh glab grpcurl gsutil heroku host http https hub invoke-restmethod invoke-webrequest irm
    iwr jira kubectl lftp links llm lynx mail mosh mutt nc ncat netcat netlify nslookup ollama
    pbpaste railway rclone scp sentry-cli sftp socat ssh sshpass tea telnet vercel w3m websocat wget
    whois wl-paste wrangler xclip xh xsel yt-dlp""".split()
)
PACKAGE_MANAGERS = frozenset(
    "apt apt-get brew bun cargo composer conda gem go npm pip pip3 pnpm poetry uv yarn".split()
)
# With these, a package manager shows what a package's author wrote, and not its own log.
DESCRIBING = ("view", "info", "show", "search", "doc", "docs", "home")
# Programs that print a file. The first operand of those in `FILTERS` is a pattern or a program.
FILTERS = frozenset("ack ag awk egrep fgrep grep jq rg sed yq select-string".split())
READERS = FILTERS | frozenset(
    """. base64 bash bat cat cp cut diff get-content gc gunzip head hexdump less ln man more mv nl
    node od pandoc pdftotext perl python python3 ruby sh sort source sqlite3 strings tac tail tar
    type uniq unzip xxd zcat zsh""".split()
)
GIT_READERS = frozenset(
    "blame cat-file checkout cherry-pick diff grep log merge rebase restore show switch".split()
)
DEPENDENCIES = r"(?:^|/)(?:node_modules|site-packages|\.venv)(?:/|$)"
URL = re.compile(r"""(?i)\b(?:https?|ftp|wss?)://(?:[^/@\s]*@)?(\[[\da-f:]+\]|[^\s/:'"`)?#]+)""")
LOOPBACK = re.compile(r"(?:localhost|127\.\d+\.\d+\.\d+|0\.0\.0\.0|\[::1\])(?=$|[:/])")
WRITTEN = re.compile(r""">\s*["']?([^\s"'&|;<>]+)|\btee\s+(?:-a\s+)?([^\s&|;<>]+)""")
OPENED = re.compile(r"""\b(?:open|Path|readFile(?:Sync)?)\(\s*["']([^"']+)""")
DEVICE = re.compile(r"/dev/(?:null|zero|u?random|std\w+|tty|fd/\d+)$")
GIT_SECONDS = 20


class Boundary:
    """A project's edge. Each method gives the reason why something lies outside, or nothing."""

    def __init__(self, root: Path, home: Path, own_files: set[str]) -> None:
        """`own_files` are those that the agent wrote, wherever they lie. It grows with them."""
        self.root, self.home, self.own_files = Path(os.path.realpath(root)), home, own_files
        self._git_dir = find_checkout(self.root).git_dir
        self._files: dict[str, str] = {}
        self._revisions: dict[tuple[Path, str], str] = {}

    def call(self, tool: str, given: dict[str, Any], cwd: Path) -> str:
        names = [given.get(key) for key in ("file_path", "notebook_path", "path", "filePath")]
        if tool == "Glob":
            names.append(given.get("pattern") if str(given.get("pattern"))[:1] in "/~." else "")
        paths = [name for name in names if name and isinstance(name, str)]
        if tool in (*SHELL_TOOLS, "Monitor"):
            return self.command(str(given.get("command") or ""), cwd)
        if tool == "Write":
            self.own_files.update(self._resolve(path, cwd) for path in paths)
            return ""
        if tool in (*FILE_TOOLS, *EDIT_TOOLS):
            return _first(self.file(path, cwd) for path in paths or ["."])
        return "" if tool in HARMLESS_TOOLS else "a tool that reads from elsewhere"

    def command(self, line: str, cwd: Path) -> str:
        commands = shell.commands(line)
        if not commands and len(line) > shell.MAX_CHARS:
            return "a command too long to judge"
        self.own_files.update(self._resolve(a or b, cwd) for a, b in WRITTEN.findall(line))
        for words in commands:
            program = words[0].lower().removesuffix(".exe")
            operands = [word for word in words[1:] if word[:1] != "-" and not word.isdecimal()]
            if program in ("cd", "pushd"):
                cwd = Path(self._resolve(operands[0] if operands else "~", cwd))
            elif reason := self._program(program, operands, line, cwd):
                return reason
        return ""

    def _program(self, program: str, operands: list[str], line: str, cwd: Path) -> str:
        if program == "git":
            return self._git(operands, cwd)
        if program in REMOTE:
            return "" if _is_loopback_request(program, operands) else "a command to another host"
        if program in PACKAGE_MANAGERS:
            is_describing = any(word in DESCRIBING for word in operands[:2])
            return "a package's description" if is_describing else ""
        is_interpreter = re.fullmatch(r"python[\d.]*|node|deno|ruby|perl|php", program)
        # An interpreter's program may be in a heredoc, which is among no command's words.
        said = line if is_interpreter else " ".join(operands)
        if program not in ("echo", "printf", *FILTERS) and _names_a_host(said):
            return "a command to another host"
        files = operands[program in FILTERS :] if program in READERS else []
        if is_interpreter:
            files = [*operands[:1], *OPENED.findall(line)]
        elif program in ("cp", "mv", "ln"):
            files = files[:-1]
        elif program in ("find", "ls", "tree"):
            files = operands[:1]
        if program in FILTERS and not files:
            files = ["."]
        return _first(self.file(name, cwd) for name in files[:20])

    def _git(self, operands: list[str], cwd: Path) -> str:
        if "clone" in operands[:2]:
            return "another repository"
        if reason := _first(self.file(name, cwd) for name in [".", *filter(_leaves, operands[:1])]):
            return reason
        if "pull" in operands[:2] and any("pull/" in word for word in operands):
            return "another author's unmerged commits"
        if GIT_READERS.isdisjoint(operands[:2]) and operands[:1] != ["worktree"]:
            return ""
        names = (name for word in operands[1:9] for name in re.split(r"\.{2,3}", word))
        return _first(self.revision(name.partition(":")[0], cwd) for name in names)

    def file(self, name: str, cwd: Path) -> str:
        path = self._resolve(name, cwd)
        if path in self.own_files or DEVICE.match(name):
            return ""
        if path not in self._files:
            self._files[path] = self._judge_file(Path(path))
        return self._files[path]

    def _judge_file(self, path: Path) -> str:
        top = self._checkout_of(path)
        if top is None:
            return "a file beyond the checkout"
        inner = path.relative_to(top).as_posix()
        is_ignored = re.search(DEPENDENCIES, inner) or (
            self._git_dir and inner != "." and git.ask(top, "check-ignore", "--", inner)
        )
        return "a file that git ignores" if is_ignored else ""

    def _checkout_of(self, path: Path) -> Path | None:
        """Any worktree of the repository is the project."""
        if self._git_dir and (found := find_checkout(path)).git_dir == self._git_dir:
            return found.root
        # A session that was started in the home folder has every download below it.
        is_project = self._git_dir or not self.home.is_relative_to(self.root)
        return self.root if is_project and path.is_relative_to(self.root) else None

    def revision(self, name: str, cwd: Path) -> str:
        """Whether a branch or commit has commits by others that no main branch has."""
        if not self._git_dir or not re.fullmatch(r"\w[\w./@~^-]{0,200}", name):
            return ""
        top = self._checkout_of(Path(os.path.realpath(cwd))) or self.root
        if (top, name) not in self._revisions:
            has_others = self._has_other_authors(top, name) or (
                name != "HEAD" and self._has_other_authors(top, f"origin/{name}")
            )
            self._revisions[top, name] = "another author's unmerged commits" if has_others else ""
        return self._revisions[top, name]

    def _has_other_authors(self, top: Path, name: str) -> bool:
        if not self._mains:
            return False
        asked = ("log", "--no-show-signature", "-n200", "--format=%ae", name, "--not", *self._mains)
        found = git.output(top, *asked, "--", seconds=GIT_SECONDS) or b""
        return bool(set(found.decode(errors="replace").lower().split()) - {self._own_address})

    @cached_property
    def _mains(self) -> list[str]:
        return git.main_branches(self.root)

    @cached_property
    def _own_address(self) -> str:
        """Without a configured address, the person is whoever last committed to the main branch."""
        last = ("log", "--no-show-signature", "-1", "--format=%ae", self._mains[0], "--")
        return (git.ask(self.root, "config", "user.email") or git.ask(self.root, *last)).lower()

    def _resolve(self, name: str, cwd: Path) -> str:
        name = re.sub(r"^(?:~|\$\{?HOME\}?)(?=/|$)", lambda _: str(self.home), name[:4000])
        name = re.sub(r"^\$\{?(?:TMPDIR|TEMP|TMP|XDG_\w+|GOPATH|CARGO_HOME)\}?", "/tmp", name)
        try:
            return os.path.realpath(cwd / name)
        except ValueError:  # A zero byte, or half a character, which no file's name has.
            return str(cwd)


def _first(reasons: Iterable[str]) -> str:
    return next(filter(None, reasons), "")


def _leaves(path: str) -> bool:
    return path.startswith(("/", "~", ".."))


def _names_a_host(text: str) -> bool:
    return any(not LOOPBACK.fullmatch(host) for host in URL.findall(text))


def _is_loopback_request(program: str, operands: list[str]) -> bool:
    if program not in ("curl", "wget", "http", "xh", "nc", "invoke-webrequest", "iwr", "irm"):
        return False
    said = " ".join(operands)
    is_local = any(LOOPBACK.match(host) for host in [*URL.findall(said), *operands])
    # curl takes `example.com/page` for an address too.
    has_bare_host = any(re.match(r"[a-z][\w-]*(?:\.[\w-]+)*\.[a-z]{2,}/", w) for w in operands)
    return is_local and not has_bare_host and not _names_a_host(said)
