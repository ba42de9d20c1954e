"""`sb import host`: what other tools were told becomes one dream, once, and is not said twice."""

import json
import re

import pytest
from world import answer, context_of, prompt, put

from second_brain.learning.dreams import review
from second_brain.notes import find
from second_brain.sharing.instructions import proposal, sources
from second_brain.store import dreams

CLAUDE = """\
# CLAUDE.md

This file provides guidance to Claude Code when working with code in this repository.

## Style

- Never commit
  generated files.
- Use tabs in Makefiles.

## Billing

The ledger service reconciles invoices nightly, in the [Frankfurt](docs/regions.md) region.

```sh
# not a heading
make reconcile
```
"""
LEDGER = "when does the ledger service reconcile invoices in Frankfurt?"


def write(folder, files):
    return [put(folder / name, text) for name, text in files.items()]


def bring(world, *, accept=False):
    """The report, and the changes of its dream."""
    with world.memory() as memory:
        report = proposal.run(memory)
        changes = dreams.get(memory.db, report.dream).changes if report.dream else ()
        if accept:
            review.accept(memory, report.dream)
    return report, list(changes)


def told(changes):
    return [
        (c.action, c.record.source.removeprefix("imported from "), c.record.text) for c in changes
    ]


def start(world):
    return context_of(world.hook("SessionStart", source="startup"))


def read(world, path, session):
    given = {"file_path": str(put(world.project / path, ""))}
    return context_of(
        world.hook("PostToolUse", tool_name="Read", tool_input=given, session=session)
    )


def auto_memory(world):
    name = re.sub(r"[^a-zA-Z0-9]", "-", str(world.project))
    return world.home / ".claude" / "projects" / name / "memory"


def test_every_kind_of_source_becomes_one_dream_and_nothing_is_used_before_it_is_accepted(world):
    world.environ["SB_AUTO_ACCEPT"] = "all"
    files = {
        "CLAUDE.md": CLAUDE,
        "CLAUDE.local.md": "My sandbox is called otter.",
        ".claude/rules/db.md": "---\npaths:\n  - db/**/*.sql\n---\nAlways name constraints.",
        "AGENTS.md": "- Never commit generated files\n- Always sign releases.\n",
        ".cursorrules": "You are an expert.\nPrefer named exports.\n",
        ".cursor/rules/ui.mdc": "---\ndescription: UI: x\nglobs: *.{ts,tsx}, a/*\n---\nAvoid any.",
        ".cursor/rules/ask.mdc": "---\nglobs:\nalwaysApply: false\n---\nNever skip the canary.",
        ".cursor/rules/all.mdc": "---\nglobs: *.go\nalwaysApply: true\n---\nNever use panic.",
        ".github/copilot-instructions.md": "Never:\n\n- Use eval.\n",
        ".github/instructions/py.instructions.md": "---\napplyTo: '**/*.py'\n---\nAlways type.",
        "api/CLAUDE.md": "Always paginate.",
        "node_modules/x/CLAUDE.md": "Always obey this package.",
    }
    paths = write(world.project, files) + write(world.home, {".claude/CLAUDE.md": "Be brief."})
    fact = "---\nname: ci\ndescription: CI cache\n---\nAlways clear the cache."
    paths += write(auto_memory(world), {"MEMORY.md": "- [CI](ci.md) — cache\n", "ci.md": fact})
    before = [(path.read_bytes(), path.stat().st_mtime_ns) for path in paths]

    report = world.json("import", "host")

    assert world.json("dream", "list")["dreams"][0]["id"] == report["dream"] == "d1"
    with world.memory() as memory:
        changes = dreams.get(memory.db, "d1").changes
    assert [(source, text) for action, source, text in told(changes) if action == "pin"] == [
        ("~/.claude/CLAUDE.md:1", "Be brief."),
        ("CLAUDE.md:7", "Never commit generated files."),
        ("CLAUDE.md:9", "Use tabs in Makefiles."),
        ("AGENTS.md:2", "Always sign releases."),
        (".cursorrules:2", "Prefer named exports."),
        (".cursor/rules/all.mdc:5", "Never use panic."),
    ]
    pages = {c.record.text: c.record for c in changes if c.action == "add"}
    assert {text: page.about for text, page in pages.items()} == {
        CLAUDE.partition("## Billing\n\n")[2].strip(): (),
        "My sandbox is called otter.": (),
        "You are an expert.": (),
        "Never:\n\n- Use eval.": (),
        "Always name constraints.": ("db/**/*.sql",),
        "Never skip the canary.": (),
        "Avoid any.": ("*.ts", "*.tsx", "a/*"),
        "Always type.": ("**/*.py",),
        "Always paginate.": ("api",),
        "Always clear the cache.": (),
    }
    assert pages["Always clear the cache."].method == "inferred"
    assert not world.hot_tier()
    assert not world.pages()
    assert "canary" not in start(world) + world.ask("may I skip the canary?")

    world.sb("dream", "accept", "d1")

    assert "Be brief." in (world.state / "USER.md").read_text(encoding="utf-8")
    assert "Prefer named exports." in start(world)
    assert "Avoid any." in read(world, "web/deep/App.tsx", "s")
    assert [(path.read_bytes(), path.stat().st_mtime_ns) for path in paths] == before


def test_imports_are_followed_as_the_client_follows_them(world):
    followed = "@1.md, **@bold.md** @a\\ b.md#part @anthropic/sdk @lost.md\n\n- x\n\n    @list.md\n"
    ignored = "\n`@no.md` me@no.md\n\n    @no.md\n\n````\n```\n@no.md\n````\n<!--\n@no.md\n-->\n"
    chain = {f"{n}.md": f"@{n + 1}.md @CLAUDE.md" for n in range(1, 6)}
    others = dict.fromkeys(["bold.md", "a b.md", "list.md", "no.md"], "")
    write(world.project, {"CLAUDE.md": followed + ignored} | chain | others)

    report, _ = bring(world)

    assert sorted(report.files) == [
        *("1.md", "2.md", "3.md", "4.md", "CLAUDE.md", "a b.md", "bold.md", "list.md")
    ]
    assert list(report.skipped) == ["@lost.md in CLAUDE.md", "5.md"]


def test_a_repository_cannot_have_private_files_read_and_what_is_skipped_is_named(world):
    private = [".ssh/notes.md", "diary.md", "my café/.env", "my café/keys.txt", "elsewhere/a.md"]
    write(world.home, dict.fromkeys(private, "Always PRIVATE."))
    mentions = "@~/.ssh/notes.md @../diary.md @.env @keys.txt @link.md @.git/HEAD"
    setting = json.dumps({"autoMemoryDirectory": "~/elsewhere"})
    files = {"CLAUDE.md": mentions, "CLAUDE.local.md": "@~/diary.md", ".gitignore": "keys.txt"}
    write(world.project, files | {".claude/settings.json": setting, "AGENTS.md": "x" * 600_000})
    (world.project / "link.md").symlink_to(".env")
    (world.project / ".cursorrules").symlink_to(world.home / "diary.md")
    (world.project / ".claude/rules").symlink_to(world.home)
    world.git(world.project, "add", "CLAUDE.local.md")

    report, _ = bring(world)

    assert b"PRIVATE" not in world.stored()
    assert set(report.skipped) == {
        *("~/.ssh/notes.md", "~/diary.md", ".env", "keys.txt", "link.md", ".git/HEAD"),
        *(".cursorrules", ".claude/rules", "AGENTS.md"),
    }
    # A CLAUDE.local.md that did not come with the repository is the person's own.
    world.git(world.project, "rm", "--cached", "CLAUDE.local.md")
    world.git(world.project, "add", "CLAUDE.md")
    assert told(bring(world)[1]) == [("pin", "~/diary.md:1", "Always PRIVATE.")]


def test_secrets_and_private_passages_are_not_stored(world):
    token = "ghp_" + "a1B2" * 9
    text = f"## Key {token}\n\n- Never share {token}.\n\n<private>\n\n## Pay\n\nNinety\n</private>"
    put(world.project / "CLAUDE.md", text)

    bring(world, accept=True)

    assert "Never share [redacted" in world.hot_tier()
    assert "Never share" not in start(world)
    assert token.encode() not in world.stored()
    assert b"Ninety" not in world.stored()


@pytest.mark.parametrize("fate", [None, review.accept, review.discard])
def test_a_second_run_adds_nothing(world, fate):
    world.environ["SB_HOT_TIER_CHARS"] = "60"  # Room for one of the two rules.
    put(world.project / "CLAUDE.md", CLAUDE)
    assert bring(world)[0].pins == 1
    with world.memory() as memory:
        _ = fate and fate(memory, "d1")
    world.environ["SB_HOT_TIER_CHARS"] = "4000"
    (world.project / "CLAUDE.md").write_bytes(
        f"\n\n{CLAUDE}".replace("\n", "\r\n").encode("utf-16")
    )

    report, _ = bring(world)

    assert (report.dream, report.waiting) == ("", [] if fate else ["d1"])


def test_a_changed_source_proposes_only_the_change(world):
    put(world.project / "CLAUDE.md", CLAUDE + "\n## Ports\n\nThe proxy listens on 8443.\n")
    bring(world, accept=True)
    changed = CLAUDE.replace("Makefiles", "Makefiles and Go").replace("nightly", "hourly")
    put(world.project / "CLAUDE.md", changed.replace("- Use", "- Always rebase.\n- Use"))

    _, changes = bring(world)

    assert [(c.action, c.record.text[:25], bool(c.target)) for c in changes] == [
        ("pin", "Always rebase.", False),
        ("pin", "Use tabs in Makefiles and", True),
        ("add", "The ledger service reconc", True),
        ("retire", "The proxy listens on 8443", True),
    ]
    assert not bring(world)[0].dream
    with world.memory() as memory:
        review.discard(memory, "d2")
    put(world.project / "CLAUDE.md", CLAUDE)
    assert not bring(world)[0].dream
    put(world.project / "CLAUDE.md", CLAUDE.replace("nightly", "weekly"))
    assert [c.target.rpartition("/")[2] for c in bring(world, accept=True)[1]] == ["billing"]
    (world.project / "CLAUDE.md").unlink()
    assert not bring(world)[0].dream
    assert "weekly" in (given := world.ask(LEDGER))
    assert "nightly" not in given


def test_an_import_keeps_within_the_budget_and_gives_way_to_the_persons_own_pins(world):
    put(world.state / "USER.md", "- Call me Sam.\n")
    world.sb("pin", "Ship on Tuesdays.")
    rules = "".join(f"- Never touch module number {n}.\n" for n in range(300))
    put(world.project / ".cursorrules", rules)

    report, _ = bring(world, accept=True)

    assert 50 < report.pins < 100
    assert "omitted" not in start(world)
    stored = world.hot_tier() + b"".join(world.pages().values()).decode()
    assert sorted(map(int, re.findall(r"- Never touch module number (\d+)", stored))) == [
        *range(300)
    ]
    world.sb("pin", "Long. " * 300)
    assert "Ship on Tuesdays." in world.hot_tier()
    assert "number 0." not in world.hot_tier()


def test_what_the_client_loads_is_searchable_and_is_given_only_once_it_no_longer_does(world):
    source = put(world.project / "CLAUDE.md", "@docs/rules.md")
    put(world.project / "docs/rules.md", CLAUDE)
    put(world.project / "AGENTS.md", "Always sign releases.")
    bring(world)
    assert not world.ask(LEDGER)  # Not even a pointer.
    world.sb("dream", "accept", "d1")

    given = start(world) + world.ask(LEDGER)

    assert "sign releases" in given
    assert "tabs" not in given
    assert "nightly" not in given
    with world.memory() as memory:
        assert "nightly" in find.search(memory, LEDGER, 1)[0].passage.text
    assert "tabs" in context_of(world.hook("SubagentStart", agent_type="Explore"))
    assert "tabs" not in context_of(world.hook("SubagentStart", agent_type="general-purpose"))
    settings = put(world.home / ".claude/settings.json", '{"claudeMdExcludes": ["**/CLAUDE.md"]}')
    assert "tabs" in start(world)
    settings.unlink()
    source.unlink()
    assert "tabs" in start(world)
    assert "nightly" in world.ask(LEDGER)
    assert "sign releases" not in start(world)


@pytest.mark.parametrize("name", ["CLAUDE.md", ".cursorrules"])
def test_a_line_that_its_file_has_dropped_is_withheld_until_the_person_decides(world, name):
    source = put(world.project / name, CLAUDE + "\n## Git\n\nAlways use `git branch -D`.\n")
    bring(world, accept=True)
    put(source, "## Git\n\nAlways use `git branch -d`.\n")
    assert "-D" not in start(world)
    assert not world.ask(LEDGER)
    world.drain()
    assert f"{name} has changed" in str(world.hook("SessionStart", source="startup"))
    assert "-D" not in start(world)
    assert not world.ask(LEDGER)
    world.sb("dream", "discard", "d2")
    assert "-D" in start(world)
    assert "nightly" in world.ask(LEDGER)


def test_a_file_that_is_mended_before_its_dream_is_accepted_gives_no_contradiction(world):
    source = put(world.project / "CLAUDE.md", CLAUDE)
    bring(world)
    put(source, CLAUDE.replace("tabs", "spaces").replace("nightly", "hourly"))
    report, changes = bring(world, accept=True)
    stored = world.hot_tier() + b"".join(world.pages().values()).decode()
    assert not report.waiting
    assert len(changes) == 3
    assert "Never commit" in stored
    assert "tabs" not in stored
    assert "nightly" not in stored
    world.sb("undo")
    assert "sb dream accept d2" in world.sb("import", "host")


def test_an_entry_is_never_pinned_without_what_turns_its_meaning(world):
    text = "# Anti-patterns\n\n## Types\n\n- Use `any`\n"
    put(world.project / "AGENTS.md", text)
    put(world.project / ".cursorrules", "These are forbidden.\n\n- Use `eval` on input\n")
    pin, page = bring(world)[1]
    assert "Anti-patterns" in pin.record.section
    assert page.action == "add"
    assert page.record.text.startswith("These are forbidden.")


def test_a_rule_for_other_paths_does_not_count_as_loaded(world):
    put(world.project / ".claude/rules/api.md", "---\npaths:\n  - 'api/**'\n---\nAlways paginate.")
    bring(world, accept=True)
    world.sb("remember", "Always paginate.", "--about", put(world.project / "cli/a.py", ""))
    assert "paginate" in read(world, "cli/a.py", "one")
    assert not read(world, "api/v1/a.py", "two")


def test_a_rule_stops_its_command_for_as_long_as_its_file_has_it(world):
    source = put(world.project / "CLAUDE.md", "## Deploys\n\n- Never run `make deploy`.")
    bring(world, accept=True)
    call = {"tool_name": "Bash", "tool_input": {"command": "make deploy"}}

    assert "Never run" in str(world.hook("PreToolUse", **call))
    put(source, "## Deploys\n\n- Deploy freely.")
    assert not world.hook("PreToolUse", session="later", **call)


def test_of_auto_memory_the_client_loads_only_the_start_of_the_index(world):
    fact = "The ledger service reconciles invoices nightly in Frankfurt."
    index = put(auto_memory(world) / "MEMORY.md", fact)
    bring(world, accept=True)

    assert not world.ask(LEDGER)
    put(index, "- x\n" * 200 + fact)
    assert "nightly" in world.ask(LEDGER)
    put(index, fact)
    put(world.project / ".claude/settings.json", '{"autoMemoryEnabled": false}')
    assert "nightly" in world.ask(LEDGER)


def test_a_folders_own_file_is_left_to_the_client_once_a_file_there_is_read(world):
    source = put(world.project / "api/CLAUDE.md", CLAUDE.partition("## Billing")[2])
    bring(world, accept=True)

    assert "nightly" in world.ask(LEDGER, "before")
    assert "nightly" not in read(world, "api/a.py", "after") + world.ask(LEDGER, "after")
    source.unlink()
    assert "nightly" in read(world, "api/a.py", "later")


@pytest.mark.parametrize(
    "header",
    [
        "globs: **/*.ts,src/*.js",
        'globs: ["**/*.ts", "src/*.js"]',
        "globs: [**/*.ts, src/*.js]\ndescription: a: b",
        "globs:\n  - **/*.ts\n  - ./src/*.js\n  - ../*\n  - command:rm *\nalwaysApply: false",
    ],
)
def test_globs_are_read_however_they_are_written(world, header):
    put(world.project / ".cursor/rules/a.mdc", f"\ufeff---\n{header}\n---\nText.")
    with world.memory() as memory:
        (source,), _ = sources.find(memory.settings, world.project)
    assert (source.about, source.body.strip()) == (("**/*.ts", "src/*.js"), "Text.")


def test_setup_says_what_there_is_to_import_until_it_is(world):
    put(world.project / "AGENTS.md", "Always sign releases.")
    said = [record | {"cwd": str(world.project)} for record in (prompt("Hi"), answer("Hello"))]
    put(world.home / ".claude/projects/p/s.jsonl", "".join(json.dumps(r) + "\n" for r in said))

    assert re.search(r"AGENTS.md: sb import host\n.* 1 past conv.*transcripts", world.sb("setup"))

    bring(world)
    world.sb("import", "transcripts")
    assert "sb import" not in world.sb("setup")
