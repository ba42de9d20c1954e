"""`sb code routes`."""

import click

from second_brain.cli.code import ask
from second_brain.cli.common import json_option, report
from second_brain.code.routes import describe, listed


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
    found = ask(lambda memory, code: listed(code, with_tests=tests))
    report(as_json, found, describe(found, with_requests=requests))
