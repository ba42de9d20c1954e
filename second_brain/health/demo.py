"""`sb demo`: the real hooks, worker and commands, on a made-up project in a throwaway folder."""

import json
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from second_brain import processes
from second_brain.errors import Problem
from second_brain.settings import TABLE, Settings

TOLD = (
    "Remember that the staging database listens on port 5433, not 5432.",
    "From now on, always use pnpm in this repo.",
)
RELATED = "Why can't I connect to the staging database?"
UNRELATED = "Make the signup button blue."
CONCLUSION = "Checkout timeouts come from the payment gateway's 10 second idle limit."
ABOUT_IT = "What causes the checkout timeouts?"


class Demo:
    def __init__(self, settings: Settings, folder: Path, say: Callable[[str], object]) -> None:
        self.project, self.folder, self.say = folder / "shop", folder, say
        self.project.mkdir()
        ours = ("CLAUDE", "ANTHROPIC", *(setting.variable for setting in TABLE.values()))
        self.environ = {k: v for k, v in settings.environ.items() if not k.startswith(ours)} | {
            "SB_HOME": str(folder / "home"),
            "SB_KNOWLEDGE_DIR": str(folder / "wiki"),
            "CLAUDE_CONFIG_DIR": str(folder / "client"),
            "SB_LLM": "off",
            "SB_WORKER": "off",  # It is run below, so that nothing outlives the folder.
        }

    def run(self) -> None:
        self.say("1. In one session, you say:")
        lines = []
        for number, prompt in enumerate(TOLD):
            self.say(f"   > {prompt}")
            message = {"role": "user", "content": prompt}
            turn = {"type": "user", "uuid": f"turn-{number}", "promptSource": "typed"}
            lines.append(json.dumps({**turn, "message": message}) + "\n")
        (self.folder / "first.jsonl").write_text("".join(lines), encoding="utf-8")
        self.hook("Stop", "first")
        self.sb("drain")

        self.say("\n2. The next session starts.")
        self.show(self.hook("SessionStart", "second", source="startup"), "pnpm")
        self.say("\n3. A related prompt brings the fact. An unrelated one brings nothing.")
        self.ask("second", RELATED, "5433")
        self.ask("second", UNRELATED, "")

        self.say("\n4. Claude saves a conclusion of its own. It is held, and only pointed at.")
        dream = json.loads(self.sb("remember", "--json", CONCLUSION, CLAUDECODE="1"))["dream"]
        self.ask("second", ABOUT_IT, "unreviewed")
        self.say("\n5. You read it and accept it. Now it is given.")
        self.command("dream", "show", dream)
        self.command("dream", "accept", dream)
        self.ask("third", ABOUT_IT, "idle limit")
        self.say("\n6. You change your mind.")
        self.command("undo")
        self.ask("fourth", ABOUT_IT, "")

    def ask(self, session: str, prompt: str, expected: str) -> None:
        self.hook("SessionStart", session, source="resume")
        self.say(f"   > {prompt}")
        self.show(self.hook("UserPromptSubmit", session, prompt=prompt), expected)

    def show(self, reply: dict[str, Any], expected: str) -> None:
        context = reply.get("hookSpecificOutput", {}).get("additionalContext", "")
        for line in reply.get("systemMessage", "").splitlines():
            self.say(f"   You see: {line}")
        self.say("   Claude is given:" if context else "   Claude is given nothing.")
        for line in context.splitlines():
            self.say(f"     {line}".rstrip())
        if expected not in context or bool(context) != bool(expected):
            raise Problem("The demo did not get what it expected at that step; run `sb doctor`.")

    def command(self, *arguments: str) -> None:
        self.say(f"   $ sb {' '.join(arguments)}")
        for line in self.sb(*arguments).splitlines():
            self.say(f"     {line}".rstrip())

    def hook(self, event: str, session: str, **fields: str) -> dict[str, Any]:
        transcript = str(self.folder / f"{session}.jsonl")
        payload = {"session_id": session, "cwd": str(self.project), "transcript_path": transcript}
        return dict(json.loads(self.sb("hook", event, stdin=json.dumps(payload | fields)) or "{}"))

    def sb(self, *arguments: str, stdin: str = "", **environ: str) -> str:
        result = subprocess.run(
            processes.command("second_brain", *arguments),
            env=self.environ | environ,
            cwd=self.project,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
        )
        if result.returncode:
            raise Problem(f"`sb {arguments[0]}` failed in the demo: {result.stderr.strip()}")
        return result.stdout


def run(settings: Settings, say: Callable[[str], object]) -> None:
    with tempfile.TemporaryDirectory(prefix="sb-demo-") as folder:
        Demo(settings, Path(folder), say).run()
    say("\nThat was the real loop, with no key and no model. Its folder is gone again.")
