"""Taking a reviewer's answer as it stops.

Were the session to pass it on, it would pay to write it out again, and the client asks the person
about every shell command that holds JSON.
"""

from pathlib import Path

from second_brain.errors import UserError
from second_brain.team.review import folder

AGENTS = ("unit-reviewer", "history-reviewer", "premise-reviewer", folder.SCORER)


def take(home: Path, agent_type: str, message: str) -> str:
    """What is wrong with the answer, if anything. Other agents are none of our business."""
    plugin, _, agent = agent_type.partition(":")
    try:
        if plugin == "second-brain" and agent in AGENTS and folder.root(home).exists():
            folder.submit(home, message, agent)
    except UserError as problem:
        return str(problem)
    return ""
