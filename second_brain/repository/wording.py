"""Answers about code as compact text, the same for commands and tools."""

from collections import Counter
from collections.abc import Sequence

from second_brain.repository.answers import Answer
from second_brain.text import count

MORE = "`--json` or a larger limit lists all"


def status(found: Answer) -> str:
    spoken = ", ".join(f"{name} {n:,}" for name, n in found["languages"].items())
    if not found["files"]:
        spoken = "not indexed: no source file that the map reads"
    lines = [
        f"{count(found['files'], 'file')} ({spoken}), {count(found['lines'], 'line')}",
        f"{count(found['symbols'], 'symbol')}, {count(found['calls'], 'resolved call')}, "
        f"{found['unresolved_calls']:,} known by name only, {count(found['commits'], 'commit')}",
    ]
    hot = [f"{each['path']} ({each['commits']} commits)" for each in found["hotspots"]]
    lines += _row("Hotspots", hot, 5)
    for each in found["left_out"]:
        more = f" and {each['count'] - 3:,} more" * (each["count"] > 3)
        lines.append(f"Not wholly mapped ({each['reason']}): {', '.join(each['paths'][:3])}{more}")
    return "\n".join(lines + found["gaps"])


def symbols(found: Answer) -> str:
    return "\n".join(map(_heading, found["symbols"]))


def _heading(symbol: Answer) -> str:
    """The signature has the name already, so only its owner is added."""
    owner = symbol["symbol"].rpartition(".")[0]
    return f"{symbol['path']}:{symbol['line']} {owner and f'({owner}) '}{symbol['signature']}"


def outline(found: Answer) -> str:
    errors = "; it has syntax errors, so this may be partial" * found["has_errors"]
    lines = [f"{found['path']} ({count(found['lines'], 'line')}{errors})"]
    lines += _row("imports", found["imports"], 12)
    around: list[int] = []  # The last lines of the symbols that are open.
    was_variable = False
    for each in found["symbols"]:
        depth, name = len(around := [n for n in around if n >= each["end_line"]]), each["symbol"]
        is_variable = each["kind"] in ("variable", "field")
        short = name.rpartition(".")[2] if depth else name
        if is_variable and was_variable and lines[-1].startswith(" " * depth + "="):
            lines[-1] += f", {short}"
        elif is_variable:
            lines.append(f"{' ' * depth}= {short}")
        else:
            span = (
                f"{each['line']}-{each['end_line']}"
                if each["end_line"] > each["line"]
                else each["line"]
            )
            lines.append(f"{' ' * depth}{span} {each['signature']}")
            around.append(each["end_line"])
        was_variable = is_variable
    return "\n".join(lines)


def callers(found: Answer, limit: int) -> str:
    lines, named = [], found["symbols"]
    for symbol in named[:limit]:
        target = f"{symbol['path']}#{symbol['symbol']}"
        own = [site for site in found["callers"] if site["target"] == target]
        lines.append(f"{target}:{symbol['line']} has {count(len(own), 'caller')}")
        lines += _sites(own, max(3, limit // len(named)))
    lines += [f"and {len(named) - limit} more of that name"] * (len(named) > limit)
    return "\n".join(lines + _unsure(found, limit // 2 + 1))


def _unsure(found: Answer, limit: int) -> list[str]:
    lines = _section("Passed or applied without a call", found.get("references", []), limit)
    lines += _section("Extended by", found.get("subtypes", []), limit)
    for reason in dict.fromkeys(site["reason"] for site in found["possible"]):
        same = [site for site in found["possible"] if site["reason"] == reason]
        lines += _section(f"Possible, not certain ({reason})", same, limit)
    return lines + list(found["unknowns"])


def _section(title: str, sites: Sequence[Answer], limit: int) -> list[str]:
    return [f"{title}: {len(sites):,}", *_sites(sites, limit)] if sites else []


def _sites(sites: Sequence[Answer], limit: int) -> list[str]:
    """A line a file, and up to `limit` callers in all. Tests come last, so they are cut first."""
    from second_brain.code.sources import is_test

    users: dict[tuple[str, str], list[str]] = {}
    for site in sites:
        users.setdefault((site["path"], site["symbol"]), []).append(str(site["line"]))
    order = sorted(users, key=lambda user: is_test(user[0]))
    by_file: dict[str, list[str]] = {}
    for path, symbol in order[:limit]:
        numbers = users[path, symbol]
        cut = f" +{len(numbers) - 6}" * (len(numbers) > 6)
        by_file.setdefault(path, []).append(f"{symbol} {','.join(numbers[:6])}{cut}")
    lines = [f"  {path}: {'; '.join(entries)}" for path, entries in by_file.items()]
    if rest := Counter(path for path, _ in order[limit:]):
        lines.append(f"  and {rest.total():,} more in {count(len(rest), 'file')} ({MORE})")
    return lines


def _row(title: str, items: Sequence[str], limit: int) -> list[str]:
    more = f" and {len(items) - limit:,} more" * (len(items) > limit)
    return [f"{title}: {', '.join(items[:limit])}{more}"] if items else []


def explanation(found: Answer, limit: int) -> str:
    if found["ambiguous"]:
        lead = f"{len(found['symbols'])} symbols have that name; ask again with path#name."
        return "\n".join([lead, *map(_heading, found["symbols"][:limit])])
    blocks = []
    for each in found["symbols"]:
        lines = [f"{each['path']}#{each['symbol']}:{each['line']}-{each['end_line']}"]
        lines.append(each.get("source", each["signature"]))
        for title, key in (("Extends", "bases"), ("Calls", "callees")):
            places = [
                (c["symbol"], c["path"] if c["path"] != each["path"] else "") for c in each[key]
            ]
            lines += _row(title, [f"{path and path + '#'}{name}" for name, path in places], limit)
        lines += _section("Callers", each["callers"], limit) or ["No resolved callers."]
        lines += _unsure(each, limit // 2 + 1) + _history(each["history"])
        lines += [
            f"Note [{n['id']}] ({n['method']}, {n['remark'] or n['status']}): {n['snippet']}"
            for n in each["notes"]
        ]
        blocks.append("\n".join(lines))
    return "\n\n".join(blocks)


def _history(history: Answer) -> list[str]:
    owners = ", ".join(f"{each['name']} {each['commits']}" for each in history["owners"])
    latest = [f"  {c['commit']} {c['date']} {c['subject']}" for c in history["latest"]]
    return (
        [f"Its file has {count(history['commits'], 'commit')} ({owners})", *latest]
        if latest
        else []
    )


def neighbors(found: Answer, limit: int) -> str:
    lines = _row("Blast radius of", found["target"], 5)
    for depth in sorted({site["depth"] for site in found["callers"]}):
        title = "Callers" if depth == 1 else f"Their callers, {depth} steps away"
        lines += _section(title, [s for s in found["callers"] if s["depth"] == depth], limit)
    lines += ["No resolved callers."] * (not found["callers"])
    clients = [f"{each['path']}:{each['line']} ({each['route']})" for each in found["clients"]]
    lines += _row("Called over HTTP by (derived)", clients, limit)
    lines += _row("Importers", [each["path"] for each in found["importers"]], limit)
    for reason in dict.fromkeys(each["reason"] for each in found["tests"]):
        same = [each["path"] for each in found["tests"] if each["reason"] == reason]
        lines += _row(f"Test that {reason}", same, limit // 2 + 1)
    lines += ["No test is known to reach it."] * (not found["tests"])
    together = [f"{each['path']} ({each['together']}/{each['of']})" for each in found["co_change"]]
    lines += _row("Changes with (derived; shared commits)", together, limit // 2 + 1)
    return "\n".join(lines + _history(found["history"])[:1] + _unsure(found, limit // 2 + 1))
