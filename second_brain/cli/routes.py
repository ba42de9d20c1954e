"""`sb code routes`."""

from typing import Any

import click

from second_brain.brain import compiler
from second_brain.brain.routes import FRAMEWORKS
from second_brain.cli.code import ask
from second_brain.cli.shared import json_option, report
from second_brain.code.codemap import CodeMap
from second_brain.repository.answers import Answer


@click.command()
@click.option("--tests", is_flag=True, help="Add the routes that test files declare.")
@click.option(
    "--requests", is_flag=True, help="Add the calls that reach each, and those that miss."
)
@json_option
def routes(tests: bool, requests: bool, as_json: bool) -> None:
    """List the HTTP routes and GraphQL resolvers, each with its handler.

    Example: sb code routes --requests
    """
    found = ask(lambda memory, mapped: _listed(mapped, tests))
    report(as_json, found, _describe(found, requests))


def _listed(code: CodeMap, tests: bool) -> Answer:
    brain = compiler.current(code, ["behaviour"])
    found: Answer = {"routes": [], "resolvers": [], "requests": [], "left_out": 0}
    claims = compiler.dated(code, brain.of("route", "resolver", "request"))
    for claim in sorted(claims, key=lambda c: (c.data.get("route", ""), c.id)):
        if claim.data.get("in_tests") and not tests:
            found["left_out"] += 1
        else:
            provenance = {"method": claim.method, "source": claim.source, "commit": claim.commit}
            place = {"path": claim.path, "line": claim.line, "provenance": provenance}
            found[f"{claim.kind}s"].append(
                {"method": "ANY", "route": claim.name, **claim.data, **place}
            )
    return found | {"problems": brain.problems}


def _describe(found: Answer, with_requests: bool) -> str:
    served, lines = found["routes"] + found["resolvers"], []
    width = min(60, max((len(each["route"]) for each in served), default=0))
    callers: dict[tuple[str, str, str], list[str]] = {}
    for request in found["requests"] if with_requests else ():
        for each in request["handlers"]:
            callers.setdefault(_key(each), []).append(f"        from {_site(request)}")
    for each in served:
        handler = each.get("handler", "").removeprefix(each["path"] + "#")
        doubt = f"  ({each['doubt']})" if each.get("doubt") else ""
        place = f"{each['path']}:{each['line']}  {handler}".rstrip()
        lines.append(f"{each['method']:7} {each['route']:{width}}  {place}{doubt}")
        lines += callers.get(_key(each), [])
    if not served:
        lines.append(f"No routes were found. These frameworks are read: {FRAMEWORKS}.")
    if with_requests and (missing := [r for r in found["requests"] if not r["handlers"]]):
        lines.append("Requests with no handler here:")
        lines += [f"{r['method']:7} {r.get('host', '')}{r['route']}  {_site(r)}" for r in missing]
    if found["left_out"]:
        lines.append(f"{found['left_out']} declared in tests; --tests lists them.")
    return "\n".join(lines + found["problems"])


def _key(route: dict[str, Any]) -> tuple[str, str, str]:
    return route["method"], route["route"], route["path"]


def _site(request: dict[str, Any]) -> str:
    return f"{request['path']}:{request['line']} {request['symbol']}".rstrip()
