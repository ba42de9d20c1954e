"""Every top-level command: the module that defines it, and when a person would use it.

A new command gets a line here. `sb --help` and `sb help` are printed from this table, so neither
has to import the commands.
"""

from typing import NamedTuple


class Entry(NamedTuple):
    name: str
    module: str
    when: str


DAILY = "Daily commands"
_SECTIONS = {
    DAILY: [
        ("query", "notes", "To find a note."),
        ("recall", "recall", "To find what was said in a past conversation."),
        ("remember", "notes", "To keep a fact. Claude is given it when it is relevant."),
        ("pin", "notes", "To give every session a standing instruction."),
        ("forget", "notes", "When a note or a pin is wrong or no longer needed."),
        ("undo", "notes", "To take back a change to memory, yours or a learned one."),
        ("ui", "ui", "To browse memory in your browser."),
        ("doctor", "system", "When something does not seem to work."),
    ],
    "Notes": [
        ("show", "notes", "To read a whole note."),
        ("log", "notes", "To see what changed in memory, and find an id to undo."),
        ("why", "recall", "To see what a prompt would be given, and why."),
        ("confirm", "notes", "When a note is marked stale but still holds."),
        ("dispute", "notes", "When you doubt a note or a fact about the code."),
        ("relate", "recall", "To record how two pages relate."),
        ("neighbors", "recall", "To see which pages link to a page."),
        ("task", "task", "To see or change what a session keeps through compaction."),
    ],
    "Reviewing and tidying": [
        ("dream", "dreams", "To accept or discard proposed notes that wait for you."),
        ("review", "upkeep", "To see which of all your projects are blocked or have gone quiet."),
        ("lint", "upkeep", "To find dead links and broken pages after editing the wiki."),
        ("maintain", "upkeep", "To run this project's automatic tidying now."),
        ("purge", "upkeep", "When a secret has been stored. It is erased for good."),
        ("project", "projects", "When two repositories should share a memory, or should not."),
    ],
    "Importing and sharing": [
        ("import", "recall", "To learn from past conversations, CLAUDE.md and other rule files."),
        ("track", "recall", "To make a repository's own docs searchable."),
        ("capture", "upkeep", "To drop in loose text that should become notes later."),
        ("accept", "notes", "When you trust a clipped web page, so that sessions get it."),
        ("share", "share", "To pass notes to your team through the repository."),
        ("distill", "attempts", "To turn this project's notes into a skill."),
        ("export", "attempts", "To hand this project's notes to another program, as JSON."),
    ],
    "Code": [
        ("code", "code", "To ask who calls a symbol, or which files a task needs."),
        ("cortex", "cortex", "To ask which of your other repositories use this code."),
        ("attempt", "attempts", "To record an approach to a bug, so that none is tried twice."),
        ("suggest", "attempts", "Before a task, to see what worked and failed on similar ones."),
    ],
    "Guards": [
        ("guard", "safety", "To see whether a shell command would be stopped."),
        ("audit", "safety", "To see what the guards stopped in a session."),
        ("compress", "compress", "To shorten a long log in a pipe."),
    ],
    "Agents, which spend money on a model": [
        ("think", "think", "Before a large task, to get a brief on its risks."),
        ("swarm", "swarm", "When a test keeps failing, to have several agents try at once."),
        ("team", "team", "To have agents carry out a plan in parallel."),
        ("code-review", "code_review", "Run for you by /second-brain:code-review-deep."),
    ],
    "Measuring": [
        ("eval", "evals", "To measure search and memory on your own tasks."),
        ("trial", "trial", "To compare your real sessions with memory and without."),
        ("doubt", "doubt", "To test that the installed plugin keeps its promises."),
    ],
    "Setting up": [
        ("demo", "system", "To watch it work on a made-up project."),
        ("setup", "system", "Once after installing, to fetch the search model."),
        ("status", "system", "To see sizes, the queue and today's spend."),
        ("config", "system", "To see or change a setting."),
        ("auth", "system", "To see or test which account pays for model calls."),
        ("completion", "system", "To add tab completion to your shell."),
        ("upgrade", "lifecycle", "After updating the plugin, to migrate at once."),
        ("uninstall", "lifecycle", "Before removing the plugin. Your notes are kept."),
        ("help", "system", "To list every command and setting, or explain one command."),
    ],
    "Run for you in the background": [
        ("drain", "upkeep", "To finish learning now, without waiting for the worker."),
        ("reindex", "upkeep", "To bring search up to date now."),
        ("hook", "system", "Called by Claude Code at each event of a session."),
    ],
}
SECTIONS = {heading: [Entry(*row) for row in rows] for heading, rows in _SECTIONS.items()}
MODULES = {entry.name: entry.module for entries in SECTIONS.values() for entry in entries}
