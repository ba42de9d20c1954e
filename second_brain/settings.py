"""Every setting, in one table that drives parsing, `sb config`, `sb help` and the docs."""

import json
import os
import re
from collections.abc import Callable, Mapping
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, Generic, TypeVar

from second_brain import environment, files
from second_brain.errors import UserError
from second_brain.project import find_checkout
from second_brain.text import decode, slug

T = TypeVar("T")
# What Cursor, Codex, Gemini CLI and OpenCode set in their agent's shell, and then Claude Code.
OTHER_MARKS = (
    "CURSOR_AGENT",
    "CODEX_THREAD_ID",
    "CODEX_SANDBOX",
    "GEMINI_CLI",
    "OPENCODE_SESSION_ID",
)
AGENT_MARKS = (*OTHER_MARKS, "CLAUDECODE")


def switch(raw: str) -> bool:
    if raw.lower() not in ("on", "true", "yes", "1", "off", "false", "no", "0"):
        raise ValueError("on or off")
    return raw.lower() in ("on", "true", "yes", "1")


def choice(*options: str) -> Callable[[str], str]:
    def parse(raw: str) -> str:
        if raw.lower() not in options:
            raise ValueError(f"one of {', '.join(options)}")
        return raw.lower()

    return parse


def whole(raw: str) -> int:
    if not raw.isdecimal():
        raise ValueError("a whole number")
    return int(raw)


def amount(raw: str) -> float:
    if not raw.replace(".", "", 1).isdecimal():
        raise ValueError("a number such as 0.5")
    return float(raw)


def folder(raw: str) -> str:
    if not raw or "\0" in raw:
        raise ValueError("the path of a folder")
    if min(raw) < " ":  # JSON reads "C:\notes" as "C:", a line break and "otes".
        raise ValueError("the path of a folder, with / or a doubled \\ between its parts")
    return raw


class Setting(Generic[T]):
    """One setting: how its text is parsed, its default, and the help that is shown for it."""

    def __init__(self, parse: Callable[[str], T], default: str, meaning: str) -> None:
        self.parse, self.default, self.meaning = parse, default, meaning

    def __set_name__(self, owner: type, name: str) -> None:
        self.name, self.variable = name, f"SB_{name.upper()}"

    def __get__(self, settings: "Settings", owner: type) -> T:
        return self.parse(settings.values[self.name][0])

    def check(self, raw: str, source: str) -> None:
        try:
            self.parse(raw)
        except ValueError as expected:
            raise UserError(f"{self.name} is {raw!r} in {source}; set it to {expected}.") from None


class Settings:
    """The value of every setting.

    The environment overrides `config.json`, which overrides the plugin's options and the defaults.
    """

    knowledge_dir = Setting(folder, "~/knowledge", "The wiki: a folder of Markdown.")
    auto_accept = Setting(
        choice("off", "safe", "project", "all"),
        "project",
        "What is applied without review: nothing (off), your own words (safe), also Claude's "
        "conclusions from inside the project, labelled (project), or all of its conclusions (all).",
    )
    auto_capture = Setting(switch, "on", "Archive conversations and learn from them.")
    worker = Setting(
        switch, "on", "Start the worker from hooks. When off, work waits for your own `sb drain`."
    )
    exclude_projects = Setting(
        str,
        "",
        "Projects that are never captured: names, or folders and globs, with commas between.",
    )
    llm = Setting(
        choice("auto", "api", "claude", "off"),
        "auto",
        "How a model is reached: by the account that Claude Code uses (auto), by that account "
        "always through `claude -p` (claude), or by ANTHROPIC_API_KEY, approved or not (api).",
    )
    model_reads = Setting(
        str,
        "",
        "The other agents whose conversations a model may read, with commas between. "
        "`sb connect` asks you.",
    )
    model_fast = Setting(str, "claude-haiku-5-5", "The model that reads conversations.")
    model_balanced = Setting(str, "claude-sonnet-5-6", "The model that consolidates, in a dream.")
    model_deep = Setting(str, "claude-opus-5-6", "The deep tier. Learning and upkeep never use it.")
    daily_budget = Setting(amount, "0.50", "The most that model calls may cost in a day, in USD.")
    daily_tokens = Setting(whole, "400000", "The most tokens that they may use in a day.")
    call_budget = Setting(amount, "0.15", "The most that one call may cost, in USD.")
    call_tokens = Setting(whole, "50000", "The most tokens that one call may use.")
    run_budget = Setting(
        amount,
        "5",
        "The most that a swarm, team, deep review, audit or uplift run may cost, in USD.",
    )
    runs_daily_budget = Setting(amount, "25", "The most that swarms and teams may cost in a day.")
    brain_os = Setting(
        switch, "on", "The offline engine: the next three passes, auto_embed and auto_codemap."
    )
    auto_retention = Setting(switch, "on", "Stop listing dreams that nobody has read in 30 days.")
    auto_maintain = Setting(switch, "on", "Archive faded pages that were never yours.")
    auto_improve = Setting(switch, "on", "Each week, propose merges and the like, with no model.")
    hot_tier_chars = Setting(whole, "4000", "The budget of USER.md and PROJECT.md together.")
    inject_hot_tier = Setting(switch, "on", "Give sessions and subagents the hot tier.")
    inject_handover = Setting(switch, "on", "Tell a new session where the last ones stopped.")
    inject_notes = Setting(switch, "on", "Give a new session the project's notes, a line each.")
    inject_past = Setting(
        switch, "on", "Give sessions your past sentences that look lasting, and turns that fit."
    )
    inject_hits = Setting(whole, "3", "The most wiki pages that one prompt is given; 0 for none.")
    inject_tokens = Setting(whole, "600", "The budget of those pages, in tokens.")
    inject_hints = Setting(whole, "2", "The most installed skills and agents named to one prompt.")
    persona_card = Setting(switch, "on", "Lead with a few lines from USER.md on how you work.")
    fusion = Setting(
        choice("score", "rrf"),
        "score",
        "How keywords and vectors combine: by score, or by reciprocal rank.",
    )
    half_life_days = Setting(amount, "90", "The age at which recency counts half; 0 to ignore age.")
    vectors = Setting(switch, "on", "Search by meaning as well as by keyword.")
    embedding_model = Setting(
        str, "Xenova/all-MiniLM-L6-v2", "A Hugging Face repository or folder with an ONNX model."
    )
    auto_embed = Setting(switch, "on", "Fetch that model and compute vectors in the background.")
    auto_codemap = Setting(switch, "on", "Build the code map in the background, and follow edits.")
    code_exclude = Setting(
        str,
        "node_modules,vendor,third_party,.venv,venv,site-packages",
        "What the code map leaves out beside .gitignore: names or globs, with commas between.",
    )
    code_file_kb = Setting(whole, "1000", "The size above which it leaves a file out.")
    code_brief_tokens = Setting(
        whole, "400", "A session's overview of the code, less with a full hot tier; 0 for none."
    )
    code_pack_tokens = Setting(whole, "350", "The pack for a first coding prompt; 0 for none.")
    code_warnings = Setting(switch, "on", "Say once what constrains a file that is read or edited.")
    zone_guard = Setting(switch, "on", "Deny the agent's edits in zones that have block_agents.")
    action_notes = Setting(switch, "on", "Give notes with a file that is read, or a known error.")
    command_rules = Setting(
        choice("stop", "note", "off"),
        "stop",
        "What your rule about a command does, once a context: stop it with the rule's text, so "
        "that a retry passes, or only add a note.",
    )
    task_state = Setting(switch, "on", "Keep a session's task, and give it back after compaction.")
    tool_guard = Setting(switch, "on", "Stop destructive shell commands, and apply guard_rules.")
    guard_rules = Setting(
        str,
        "",
        "Your own, such as `terraform destroy,ask:kubectl delete`. They deny unless `ask:`.",
    )
    hot_tier_guard = Setting(
        switch, "on", "Stop the agent's direct writes to Second Brain's files."
    )
    wiki_write_guard = Setting(switch, "on", "Stop its direct writes to the wiki.")
    symlink_guard = Setting(switch, "on", "Stop writes that end in keys or shell start-up files.")
    credential_guard = Setting(switch, "on", "Ask before a secret leaves the machine.")
    plan_nudge = Setting(switch, "on", "Suggest a plan, once, when a change spreads without one.")
    quality_gate = Setting(switch, "on", "Tell the agent of broken syntax and the like in a write.")
    model_gate = Setting(switch, "off", "Also have the fast tier read the code that a turn wrote.")
    injection_scan = Setting(switch, "on", "Record tool results that look like injected orders.")
    simplicity_nudge = Setting(switch, "on", "Remark, once, on a very large single change.")
    verify_gate = Setting(switch, "on", "Ask once for a test run, when edits have had none.")
    safety_banner = Setting(switch, "on", "Say in one line what the guards did, if anything.")
    config_audit = Setting(switch, "on", "Record changes to the client's configuration.")
    compress_output = Setting(
        switch, "on", "Shorten long output of tests, git, installers and such."
    )
    confirm_guard = Setting(
        switch, "on", "Ask you about the agent's pins and accepts. When off, they are only staged."
    )
    dream_banner = Setting(
        switch, "on", "Say at the start of a session that dreams wait, or one is due."
    )
    learned_banner = Setting(switch, "on", "Say what was learned unattended, with its undo id.")

    def __init__(self, environ: Mapping[str, str]) -> None:
        self.environ = environ
        self.user_home = Path(environment.user_home(environ))
        self.home = Path(environment.store_home(environ)).absolute()
        self.config_path = self.home / environment.CONFIG
        self.client_home = self.expand(environ.get("CLAUDE_CONFIG_DIR") or "~/.claude", Path())
        # A bad value is named by `sb doctor` and otherwise skipped, so that it stops no hook.
        self.problems: list[str] = []
        self.values = {name: (setting.default, "default") for name, setting in TABLE.items()}
        self._apply_values(self._plugin_options(), "the plugin's options")
        try:
            self._apply_values(read_config(self.config_path), str(self.config_path))
        except UserError as problem:
            self.problems.append(str(problem))
            self._apply_values(_salvage(self.config_path), str(self.config_path))
            # The broken file may have forbidden model calls, and nobody should pay for a typo.
            self.values["llm"] = ("off", "config.json is broken")
        given = {name: environ.get(setting.variable) for name, setting in TABLE.items()}
        self._apply_values({name: raw for name, raw in given.items() if raw}, "the environment")
        # Hooks, the server and the worker run in different folders, and must agree.
        self.wiki = self.expand(self.knowledge_dir, self.user_home)

    @property
    def in_agents_shell(self) -> bool:
        return any(map(self.environ.get, AGENT_MARKS))

    @property
    def confirming_session(self) -> str | None:
        """The session whose confirmations a command may use, or None if that is not known.

        Other agents cannot ask the person, so their commands may use none.
        """
        is_other_agent = any(map(self.environ.get, OTHER_MARKS))
        return self.environ.get("CLAUDE_CODE_SESSION_ID") or ("" if is_other_agent else None)

    def lets_model_read(self, client: str) -> bool:
        """Whether the person lets a model read this client's conversations. Claude Code's is ""."""
        return not client or client in map(str.strip, self.model_reads.lower().split(","))

    def captures(self, project: str, folder: str) -> bool:
        """Whether conversations in this project, held in this folder, may be kept at all."""
        entries = list(filter(None, map(str.strip, self.exclude_projects.split(","))))
        if not entries:
            return True
        folders = [Path(folder), *Path(folder).parents]
        if folders[0].is_absolute():  # A worktree can be anywhere.
            main = find_checkout(folders[0]).main_root
            folders += [main, *main.parents]
        home = Path(os.path.realpath(self.user_home))
        names = {project, project.rpartition("-")[0]}
        names |= {slug(each.name) for each in folders if not home.is_relative_to(each)}
        for entry in entries:
            pattern = os.path.realpath(self.expand(entry, self.user_home))
            if any(fnmatch(name, entry.lower()) or name == slug(entry) for name in names - {""}):
                return False
            if any(str(each) == pattern or fnmatch(str(each), pattern) for each in folders):
                return False
        return True

    def expand(self, raw: str, base: Path) -> Path:
        return (base / environment.expand_home(raw, self.environ)).absolute()

    def _apply_values(self, given: Mapping[str, object], source: str) -> None:
        for name, value in given.items():
            try:
                setting = find(name, source)
                value = ",".join(map(str, value)) if isinstance(value, list) else value
                raw = value.strip() if isinstance(value, str) else json.dumps(value)
                if value is not None:
                    setting.check(raw, source)
                    self.values[name] = (raw, source)
            except UserError as problem:
                self.problems.append(str(problem))

    def _plugin_options(self) -> dict[str, object]:
        """The options that were chosen in the client when the plugin was installed.

        Hooks get them as variables. `sb` in a terminal has to read them from the client's settings.
        """
        chosen = self.environ.get("CLAUDE_PLUGIN_OPTION_KNOWLEDGE_DIR")
        try:
            if not chosen:
                plugins = read_config(self.client_home / "settings.json").get("pluginConfigs", {})
                ours = [v for key, v in plugins.items() if key.split("@")[0] == "second-brain"]
                chosen = ours[0]["options"]["knowledge_dir"]
        except (UserError, LookupError, AttributeError, TypeError):
            return {}
        return {"knowledge_dir": chosen} if chosen else {}


TABLE: dict[str, Setting[Any]] = {
    name: value for name, value in vars(Settings).items() if isinstance(value, Setting)
}


def find(name: str, source: str) -> Setting[Any]:
    if name not in TABLE:
        raise UserError(f"There is no setting {name!r} (in {source}); `sb config` lists them.")
    return TABLE[name]


def read_config(path: Path) -> dict[str, Any]:
    try:
        config = json.loads(_read_text(path).strip() or "{}")
    except OSError as error:
        raise UserError(files.unreadable(path, error)) from None
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is not valid JSON ({error}); fix or delete it.") from None
    if not isinstance(config, dict):
        raise UserError(f"{path} must hold one JSON object; fix or delete it.")
    return config


def _read_text(path: Path) -> str:
    return decode(files.read(path, files.MAX_SETTINGS_BYTES) or b"")


def _salvage(path: Path) -> dict[str, str]:
    """The simple key-value pairs of a broken file.

    A stray comma must not move the wiki, or start capturing a project that was excluded.
    """
    try:
        text = re.sub(r"(?ms)^[ \t]*(?://|#).*?$|/\* .*?(?:\*/|\Z)", "", _read_text(path))
    except OSError:
        return {}
    pairs = re.findall(r"""["']?\b(\w+)["']?\s*:\s*(?:"([^"\n]*)"|'([^'\n]*)'|([\w.]+))""", text)
    return {name: "".join(raw).replace("\\\\", "\\") for name, *raw in pairs if name in TABLE}
