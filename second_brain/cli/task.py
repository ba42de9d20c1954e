"""`sb task`: a session's working state."""

from typing import Any

import click

from second_brain.cli.common import json_option, open_memory, report
from second_brain.errors import UserError


@click.command("task")
@click.option("--set", "task", default="", metavar="TEXT", help="Say what the task is.")
@click.option("--subtask", "subtasks", multiple=True, help="Add a subtask.")
@click.option("--done", multiple=True, help="Tick a subtask or lift a blocker: text or number.")
@click.option("--decision", "decisions", multiple=True, help="Note a decision.")
@click.option("--blocker", "blockers", multiple=True, help="Note a blocker.")
@click.option("--file", "files", multiple=True, help="Add a file in play.")
@click.option("--reset", is_flag=True, help="Empty the state first.")
@json_option
def working_state(as_json: bool, **changes: Any) -> None:
    """Show or change the working state, which a session gets back after compaction.

    From Claude's shell it is that session's, and in a terminal this project's latest.

    Example: sb task --set "Move billing to Stripe" --subtask "Port the webhooks"
    """
    from second_brain.notes import task_state

    with open_memory() as memory:
        environ = memory.settings.environ
        if memory.settings.in_agents_shell:  # An agent never writes into another session's notes.
            session = environ.get("CLAUDE_CODE_SESSION_ID", "")
        else:
            session = task_state.latest_session(memory)
        if not session and any(changes.values()):
            raise UserError("There is no session to change; give Claude a task here first.")
        state = task_state.update(memory, session, **changes)
    report(as_json, task_state.facts(session, state), task_state.describe(state))
