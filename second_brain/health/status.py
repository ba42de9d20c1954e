"""`sb status`: what memory holds, what is waiting, and what has been spent."""

from typing import TypedDict

from second_brain import __version__
from second_brain.evals import trials
from second_brain.guards import counters
from second_brain.llm import calls, spend
from second_brain.memory import Memory
from second_brain.notes import inbox
from second_brain.project import checkout_scope
from second_brain.search import model
from second_brain.search.index import page_paths
from second_brain.store import dreams, failures
from second_brain.store.conversations import sessions
from second_brain.store.markdown import hot
from second_brain.text import count, timestamp


class HotTierStatus(TypedDict):
    items: int
    chars: int
    budget: int


class SpendStatus(TypedDict):
    today: float
    budget: float
    calls: int
    tokens: int
    daily_tokens: int
    runs_today: float  # By teams, swarms and evals, which have their own cap.
    last_30_days: float


class Status(TypedDict):
    version: str
    project: str
    home: str
    knowledge_dir: str
    hot_tier: HotTierStatus
    pages: int
    tracked_docs: int
    passages: int
    conversations: int
    vectors_pending: int
    vectors: bool
    why_no_vectors: str
    queue: int
    last_capture: str | None
    dreams_pending: int
    auto_accept: str
    why_no_model: str
    route: str | None
    spend: SpendStatus
    awaiting_model: int
    capped_messages: int
    tokens_saved: int
    inbox: int
    trial: str | None
    problems: list[str]


def gather(memory: Memory) -> Status:
    settings, db = memory.settings, memory.db
    memory.scan()
    encoder, items = memory.encoder(), memory.hot_items()
    unloadable = "the model does not load; see `sb doctor`"

    sources = memory.pages.use(lambda index: index.stamps())
    # Docs are indexed for each checkout, because two checkouts of a project can differ.
    docs_prefix = f"doc:{checkout_scope(memory.project, memory.root)}:"
    last, spent = sessions.last_capture(db), spend.today(db, memory.now())
    return {
        "version": __version__,
        "project": memory.project,
        "home": settings.home.as_posix(),
        "knowledge_dir": settings.wiki.as_posix(),
        "hot_tier": {
            "items": len(items),
            "chars": sum(map(hot.cost, items)),
            "budget": settings.hot_tier_chars,
        },
        "pages": len(page_paths(sources)),
        "tracked_docs": sum(source.startswith(docs_prefix) for source in sources),
        "passages": memory.pages.use(lambda index: index.totals().chunks),
        "conversations": sum(
            session.project == memory.project for session in sessions.archived(db)
        ),
        "vectors_pending": sum(each.missing_vectors() for each in memory.indexes) if encoder else 0,
        "vectors": encoder is not None,
        "why_no_vectors": "" if encoder else model.why_not(settings) or unloadable,
        "queue": len(sessions.queued(db)),
        "last_capture": timestamp(last) if last else None,
        "dreams_pending": len(dreams.ids(db, "pending", memory.project)),
        "auto_accept": settings.auto_accept,
        "why_no_model": calls.why_not(settings),
        "route": calls.route(settings) or None,
        "spend": {
            "today": spent.dollars,
            "budget": settings.daily_budget,
            "calls": spent.calls,
            "tokens": spent.tokens,
            "daily_tokens": settings.daily_tokens,
            "runs_today": spend.runs_today(db, memory.now()).dollars,
            "last_30_days": spend.since(
                db, memory.now() - 30 * 86400, until=memory.now() + 86400
            ).dollars,
        },
        "awaiting_model": len(sessions.unmodelled(db)) if calls.route(settings) else 0,
        "capped_messages": sum(session.capped for session in sessions.archived(db)),
        "tokens_saved": counters.total(db, counters.SAVED),
        "inbox": len(inbox.waiting(memory)),
        "trial": next((t.name for t in trials.select(db, memory.project) if not t.ended), None),
        "problems": settings.problems + [f"{f.task}: {f.cause}" for f in failures.current(db)],
    }


def describe(status: Status) -> str:
    tier, money = status["hot_tier"], status["spend"]
    search = "keywords and vectors"
    if not status["vectors"]:
        search = f"keywords only: {status['why_no_vectors']}"
    elif status["vectors_pending"]:
        search += f" ({count(status['vectors_pending'], 'passage')} still to embed)"
    learning = (
        f"with a model, by {status['route']}; {count(status['awaiting_model'], 'session')} to read"
    )
    today = (
        f"{count(money['calls'], 'call')}, {money['tokens']:,} of {money['daily_tokens']:,} tokens"
    )
    spending = f"${money['today']:.2f} of ${money['budget']:.2f} today ({today}); "
    if money["runs_today"]:
        spending += f"${money['runs_today']:.2f} on swarms and teams; "
    spending += f"${money['last_30_days']:.2f} in 30 days"
    if status["why_no_model"]:
        learning = f"from your own words, with no model ({status['why_no_model']})"
    last = status["last_capture"] or "never"
    others = [
        count(status["conversations"], "conversation"),
        count(status["tracked_docs"], "tracked doc"),
    ]
    extra = {"inbox item": status["inbox"], "capped message": status["capped_messages"]}
    others += [count(number, noun) for noun, number in extra.items() if number]
    trial = f"{status['trial']}: half of the new sessions get no memory, until `sb trial end`"
    rows = [
        ("Project", status["project"]),
        (
            "Hot tier",
            f"{count(tier['items'], 'item')}, {tier['chars']:,} of {tier['budget']:,} characters",
        ),
        ("Wiki", f"{count(status['pages'], 'page')} in {status['knowledge_dir']}"),
        ("Also", ", ".join(others)),
        ("Search", search),
        ("Learning", f"{learning}; auto_accept is {status['auto_accept']}"),
        ("Queue", f"{count(status['queue'], 'session')}; last capture {last}"),
        ("Spend", spending),
        ("Saved", f"about {count(status['tokens_saved'], 'token')} of output, in 30 days"),
        ("Dreams", f"{status['dreams_pending']} waiting for review"),
    ]
    if status["trial"]:
        rows.append(("Trial", trial))
    rows += [("Problem", problem) for problem in status["problems"]]
    return "\n".join([f"Second Brain {status['version']}", *(f"{a:<9} {b}" for a, b in rows)])
