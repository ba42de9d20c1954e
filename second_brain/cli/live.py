"""The progress of a run: a live table on a terminal, and a line for each change elsewhere."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.live import Live
from rich.table import Table
from rich.text import Text

from second_brain.team.runs import Run, RunState
from second_brain.team.workers import Row
from second_brain.text import clean, one_line, shorten


@contextmanager
def progress(run: Run[RunState]) -> Iterator[Callable[[Row], None]]:
    rows: dict[str, Row] = {}
    is_live = sys.stderr.isatty()

    def show(row: Row) -> None:
        row = row._replace(detail=shorten(one_line(clean(row.detail)), 160))
        if not is_live and row.status != rows.get(row.name, Row("")).status:
            detail = f": {row.detail}" if row.detail else ""
            sys.stderr.write(f"{row.name}: {row.status}{detail} ({money(run)})\n")
        rows[row.name] = row

    def table() -> Table:
        made = Table("Who", "Tier", "Status", "Cost", "", box=None, caption=money(run))
        for row in list(rows.values()):
            cost = f"${row.dollars:.2f}" if row.dollars else ""
            # Text, or rich would read a worker's brackets as markup.
            made.add_row(*map(Text, (row.name, row.tier, row.status, cost, row.detail)))
        return made

    if not is_live:
        yield show
        return
    with Live(get_renderable=table, console=Console(stderr=True)):
        yield show


def money(run: Run[RunState]) -> str:
    return f"${run.state['spent']:.2f} of ${run.state['budget']:.2f}"
