"""`.second-brain/`: the brain written into the repository, and whether it still holds."""

import os
from pathlib import Path

from second_brain import files, git
from second_brain.brain import compiler, exports, providers
from second_brain.brain.compiler import VERDICT, Brain
from second_brain.brain.exports import Export
from second_brain.brain.view import EXPORT
from second_brain.claims import Claim
from second_brain.code.codemap import CodeMap
from second_brain.errors import Problem
from second_brain.memory import Memory
from second_brain.repository import atlas, knowing
from second_brain.repository.answers import Answer

FOLDER = EXPORT.rstrip("/")


def in_folder(folder: Path, name: str) -> Export | None:
    def content(file: str) -> bytes | None:
        if folder.is_symlink() or (folder / file).is_symlink():
            raise Problem(
                f"{name} has a symbolic link in it, which could lead anywhere; remove it."
            )
        if (folder / file).is_dir():
            raise Problem(f"{name}/{file} is a folder, where an export has a file; remove it.")
        return files.read(folder / file)

    return exports.read(name, content)


def in_checkout(code: CodeMap) -> Export | None:
    return in_folder(code.root / FOLDER, FOLDER)


def named(root: Path, wanted: str) -> Export:
    """An export's folder, a checkout that has one, or a git revision."""
    folder = Path(wanted, FOLDER) if Path(wanted, FOLDER).is_dir() else Path(wanted)
    if folder.is_dir():
        found = in_folder(folder, folder.as_posix())
    else:
        at = f"{wanted}:{FOLDER}"
        found = exports.read(
            at, lambda file: git.output(root, "cat-file", "blob", "--", f"{at}/{file}")
        )
    if not found:
        raise Problem(
            f"{wanted} has no export; give a folder or a revision made by `sb code export`."
        )
    return found


def write(memory: Memory, code: CodeMap) -> Answer:
    # In a repository of dotfiles, committing the export would publish all of the person's memory.
    if (code.root / FOLDER).is_file() or code.root / FOLDER == memory.settings.home.resolve():
        raise Problem(f"{FOLDER} here is a file or SB_HOME, so nothing was written; move it first.")
    found, before = knowing.brain(memory, code), in_checkout(code) or Export({}, [])
    if bad := [each for each in before.problems if exports.MANIFEST not in each]:
        raise Problem(
            f"{bad[0]}. It may be a claim of yours, so nothing was written; mend or delete it."
        )
    claims = _carried({c.id: c for c in compiler.dated(code, found.claims)}, before, found)
    found = found._replace(claims=[claims[name] for name in sorted(claims)])
    # Committing the export must not change the next one.
    commits = (c.id for c in code.history.commits if not all(p.startswith(EXPORT) for p in c.paths))
    manifest = {
        "commit": next(commits, ""),
        "providers": {r.name: r.outcome for r in found.reports},
    }
    written = []
    for name, data in exports.render(found.claims, manifest, atlas.render(code, found)).items():
        path = code.root / FOLDER / name
        if path.is_symlink():
            path.unlink()
        # Git on Windows may have checked it out with CRLF.
        if not path.is_file() or (files.read(path) or b"").replace(b"\r\n", b"\n") != data:
            os.makedirs(path.parent, exist_ok=True)  # The repository's, so not private like ours.
            files.replace(path, data, 0o644)
            written.append(f"{FOLDER}/{name}")
    return {
        "folder": FOLDER,
        "records": len(claims),
        "written": written,
        "problems": found.problems,
    }


def _carried(claims: dict[str, Claim], before: Export, found: Brain) -> dict[str, Claim]:
    """With what cannot be compiled here: people's claims, others' runs, absent providers'."""
    working = _working(found)
    for old in before.claims.values():
        now = claims.get(old.id)
        if _is_by_hand(old) or (not now and old.source not in working):
            claims[old.id] = old
        elif now and old.method == "observed" and _bare(old).data == _bare(now).data:
            is_later = str(old.data.get("verified_at", "")) > str(now.data.get("verified_at", ""))
            kept = old._replace(path=now.path, line=now.line, commit=now.commit)
            claims[old.id] = kept if is_later else now
    return claims


def _working(found: Brain) -> set[str]:
    return {report.name for report in found.reports if not report.error}


def _is_by_hand(claim: Claim) -> bool:
    """A zone is asserted too, but its file says whether it still stands."""
    return claim.method == "asserted" and claim.source != "zones"


def _bare(claim: Claim) -> Claim:
    data = {key: value for key, value in claim.data.items() if key not in VERDICT}
    return claim._replace(data=data, method="", status="") if claim.kind == "command" else claim


def drift(code: CodeMap) -> Answer:
    if not (export := in_checkout(code)):
        raise Problem(f"There is no export in {FOLDER}/; `sb code export` writes one.")
    found = compiler.current(code)
    by_hand = {name for name, claim in export.claims.items() if _is_by_hand(claim)}
    # A provider that only some machines have must not fail the build on the others.
    known = _working(found) & (
        {claim.source for claim in export.claims.values()} | {*providers.OURS}
    )
    old, new = (
        {
            c.id: _bare(c)
            for c in claims
            if c.source in known and not c.from_history and c.id not in by_hand
        }
        for claims in (export.claims.values(), found.claims)
    )
    difference = exports.compare(old, new)
    problems = export.problems + [
        f"The provider {r.name} failed: {r.error}" for r in found.reports if r.error
    ]
    return {"drift": any(difference.values()) or bool(problems), **difference, "problems": problems}
