"""`sb why`: what a prompt would be given in a new session, and why. It records nothing."""

from typing import Any

from second_brain.context import hot_tier, notes, selection
from second_brain.context.selection import GIVEN, Choice
from second_brain.context.session import MAX_UNITS
from second_brain.memory import Memory
from second_brain.text import count

HOW = {"page": "given", "doc": "path given", "pointer": "pointed at", "hint": "named"}


def explain(
    memory: Memory, prompt: str, previous: str = "", *, lexical: bool = False
) -> dict[str, Any]:
    memory.scan()
    memory.catalog.scan()
    tier, encoder = hot_tier.render(memory), None if lexical else memory.encoder()
    choices = selection.choose(memory, prompt, previous, tier.ids, encoder)
    text, given = notes.render(choices, memory.settings.inject_tokens, MAX_UNITS - len(tier.text))
    left_out = [
        choice._replace(verdict="there was no room for it") if choice.verdict in GIVEN else choice
        for choice in choices
        if choice not in given
    ]
    return {
        "vectors": encoder is not None,
        "hot_tier_items": len(tier.ids),
        "context": text,
        "injected": [{**_facts(choice), "as": choice.verdict} for choice in given],
        "left_out": [{**_facts(choice), "reason": choice.verdict} for choice in left_out],
    }


def _facts(choice: Choice) -> dict[str, Any]:
    hit = choice.hit
    return {
        "id": hit.passage.id,
        "score": round(hit.score, 4),
        "signals": {name: round(share, 4) for name, share in hit.shares._asdict().items()},
        "fit": round(hit.evidence.fit, 3),
        "cosine": None if hit.evidence.cosine is None else round(hit.evidence.cosine, 3),
        "coverage": round(hit.evidence.coverage, 3),
    }


def describe(found: dict[str, Any]) -> str:
    means = "keywords and vectors" if found["vectors"] else "keywords only"
    lines = [f"By {means}, beside the hot tier's {count(found['hot_tier_items'], 'item')}:", ""]
    lines.append(found["context"] or "Nothing would be injected.")
    for each in found["injected"] + found["left_out"]:
        verdict = HOW[each["as"]] if "as" in each else f"left out: {each['reason']}"
        shares = ", ".join(
            f"{name} {share:.2f}" for name, share in each["signals"].items() if abs(share) >= 0.005
        )
        cosine = "" if each["cosine"] is None else f"cosine {each['cosine']:.2f}, "
        lines += ["", f"{each['id']}: {verdict}", f"  score {each['score']:.2f} = {shares}"]
        lines.append(
            f"  fit {each['fit']:.0%}, from {cosine}{each['coverage']:.0%} of the prompt's words"
        )
    return "\n".join(lines)
