"""The relevance gate. Ranking always has a winner; this says whether it is any good."""

from second_brain.search.index import Index
from second_brain.search.rank import Hit

# Words that a developer says all day, whatever the subject. Sharing one proves little.
EVERYDAY = frozenset(
    """add again ahead app bad better bit break broken bug build bump call change changes check
    class clean code commit continue create current debug delete dependencies diff done error errors
    explain fail failed failing fails faster file files find fine fix format function functions get
    give go going good great handle handling help hey hi hmm implement install issue keep know last
    lgtm like line lines list little look looks looking make many maybe mean method move much name
    need needs new next nice ok okay old one open out page problem proceed project push put quick
    quite read really refactor remove rename revert review right run running runs say see set show
    simple small something sounds split start still stop sure take tell test tests thank thanks
    thing things think time try two type undo unit up update use used uses using value variable
    version want way well work working works write wrong yeah yes""".split()
)
EVERYDAY_WEIGHT = 0.25


def is_relevant(index: Index, hit: Hit) -> bool:
    found = total = 0.0
    telling = 0
    for word in hit.query.words:
        weight = word.rarity * (EVERYDAY_WEIGHT if word.terms[0] in EVERYDAY else 1)
        total += weight
        if index.has(hit.passage.chunk, word.terms[0]):
            found += weight
            telling += word.terms[0] not in EVERYDAY
    coverage = found / total if total else 0
    if all(word.terms[0] in EVERYDAY for word in hit.query.words):
        return False
    if hit.cosine is None:
        return telling >= 2 and coverage >= 0.4
    return hit.cosine + 0.3 * coverage * min(telling, 2) / 2 >= 0.5


def keep(index: Index, hits: list[Hit]) -> list[Hit]:
    return [hit for hit in hits if is_relevant(index, hit)]
