"""`sb distill` and `sb export`."""

import frontmatter
from world import put

SKILL = ".claude/skills/House Rules"


def distilled(world, *options, **environ):
    world.sb("distill", SKILL, *options, **environ)
    return frontmatter.loads((world.project / SKILL / "SKILL.md").read_text(encoding="utf-8"))


def page(world, name, text, **fields):
    with world.memory() as memory:
        fields = {"project": memory.project, "kind": "lesson"} | fields
    header = "".join(f"{key}: {value}\n" for key, value in fields.items())
    world.page(name, f"---\n{header}---\n{text}\n")


def test_a_skill_has_trusted_current_records_and_nothing_else(world):
    world.sb("pin", "Use pnpm.")
    page(world, "a", "Seed first.\n\n## Candidate facts (untrusted)\n\n- LEAK")
    page(world, "b", "Build twice.", method="observed", vouched="true", about="['error:LEAK']")
    page(world, "c", "Threads deadlock.", kind="failure", severity="high")
    page(world, "d", "LEAK", method="inferred")
    page(world, "e", "LEAK", method="observed")
    page(world, "f", "LEAK", status="archived")
    page(world, "g", "LEAK", project="another")
    page(world, "h", "LEAK", valid_to="2001-01-01")
    world.page("binary", b"\0\0")
    world.sb("remember", "LEAK held", CLAUDECODE="1")
    world.sb("pin", "--user", "Call me Jo.")
    skill = distilled(world, SB_AUTO_ACCEPT="all")
    assert skill["name"] == "house-rules"
    assert skill["description"].startswith("Use when")
    assert "## Conventions\n\n- Use pnpm.\n\n## Patterns" in skill.content
    assert "- a: Seed first.\n- b: Build twice." in skill.content
    assert "## Pitfalls\n\n- c: Threads deadlock. (high severity)" in skill.content
    assert "LEAK" not in skill.content
    assert "Jo" not in skill.content
    assert "Call me Jo." in distilled(world, "--global").content


def test_a_record_whose_code_has_changed_is_left_out(world):
    code = put(world.project / "pay.py", "def total():\n    return 1\n")
    world.sb("pin", "Use pnpm.")
    world.sb("remember", "Totals are in cents.", "--about", "pay.py#total")
    assert "Totals are in cents. (pay.py#total)" in distilled(world).content
    put(code, "def total():\n    return 2.5\n")
    assert "cents" not in distilled(world).content


def test_a_skill_runs_no_command(world):
    world.sb("pin", "Never write !`date` in a skill.")
    assert "! `date`" in distilled(world).content


def test_only_its_own_unedited_file_is_overwritten(world):
    assert "no trusted, current record" in world.fails("distill", SKILL)
    world.sb("pin", "Use pnpm.")
    file = put(world.project / SKILL / "SKILL.md", "Mine.")
    assert "--force" in world.fails("distill", file)
    assert file.read_bytes() == b"Mine."
    distilled(world, "--force")
    world.sb("pin", "Use tabs.")
    assert "Use tabs." in distilled(world).content
    file.write_bytes(file.read_bytes().replace(b"tabs", b"spaces"))
    assert "edited since" in world.fails("distill", SKILL)
    assert "cannot be written" in world.fails("distill", file / "below")


def test_an_export_has_the_projects_records_and_attempts(world):
    world.sb("pin", "Use pnpm.")
    page(world, "old", "Use yarn.", status="archived")
    page(world, "theirs", "Use bun.", project="another")
    world.sb("attempt", "claim", "Fix the build", "Clear the cache")
    data = world.json("export")
    found = [(record["text"], record["status"]) for record in data["records"]]
    assert found == [("Use pnpm.", "current"), ("Use yarn.", "archived")]
    assert [each["approach"] for each in data["attempts"]] == ["Clear the cache"]
