"""Sentences that have a cue for something lasting, and are about the task in hand all the same.

Each pattern is one reason to doubt the cue. They see lower-case text, with quotations masked.
"""

import re
from functools import cache

# Said in so many words to be for the long term, which outweighs any doubt here.
LASTING = (
    r"\b(?:remember|memori[sz]e|for good|from now on|going forward|in (?:the )?future|whenever"
    r"|every time|standing|house rule|convention)\b|^(?:always|never)\b|\bso (?:always|never)\b"
)
# "The build is blocked, fix it": what comes with an errand describes the job.
ERRAND = (
    r", (?:(?:just|please|pls|anyway|meanwhile) )*(?:(?:fix|remove|rerun|retry|delete|ignore"
    r"|debug|filter on) (?:it|that|this|the)\b|figure out|can you (?:look|fix|check)|tell me"
    r"|add a test|keep going|carry on|try again|that'?s a bug|get the)"
)
# "Count all the lines in this repo" says where to look, not how to work.
SWEEP = (
    r"^(?:count|scan|audit|review|go through|read|inspect|analy[sz]e|migrate|refactor"
    r"|translate|print|give|upgrade|bump|sort|commit with|run (?:all|every))\b"
    r"(?!.*\b(?:before|after|never)\b)"
)
UNMARKED_QUESTION = (
    r"^(?:are|is|does|did) (?:all|any|every|this|that)\b|, how (?:do|can) (?:i|we)\b"
)
REGRET = r"\bshould(?:'ve| have) (?:decided|agreed)|\blol\W*$"
# "Save this, then run the tests" is two steps of a job.
STEPS = r"^(?:save|log|store|keep|record|load|put)\b[^,:]*, (?:and )?then "
ANY_KIND = (SWEEP, UNMARKED_QUESTION, REGRET, STEPS)
BY_KIND = {
    # How things go wrong is no way of working.
    "rule": (
        ERRAND,
        r"\b(?:is|are|keeps?) (?:failing|crashing|broken|missing)\b|'s missing\b|\btimes? out\b",
        r"\bwe (?:always |only )?(?:hit|have an?|run (?:out|into)|use the wrong|(?!need)\w+ed)\b",
        r"\bi (?:don'?t|do not|can'?t) (?:understand|see|find|know)\b",
        r"\b(?:runs?|ran|pass\w*|finish\w*|with|throws?|are|were) no exceptions",
    ),
    # A blocker waits on someone else. A program that waits is a bug, or takes a minute.
    "blocker": (
        ERRAND,
        r"\b(?:spinner|modal|button|container|docker|lint\w*|crash\w*)\b|^users? ",
        r"\bblocked (?:when|if)\b|\bblocker (?:label|tag|field|is gone|is fixed)",
    ),
    # A decision is the team's, and about the product.
    "decision": (
        ERRAND,
        r"\bagreed to the (?:terms|licen[sc]e)|\b(?:with the flow|on the call)\b",
        r"\bfor this (?:mockup|demo|draft|one|run|example)\b",
    ),
    # Wanting something done is a request, and a taste is about a class of things.
    "preference": (
        ERRAND,
        r"\bi(?:'d| would)?(?: really| actually| just)+ (?:want|like) (?:an?|you to (?:fix|add)"
        r"|to (?:get|finish|ship|merge|see|understand))\b",
        r"\bpersonally,? i (?:have no|don'?t (?:know|see)|can'?t (?:tell|see)|think)\b",
    ),
    # The word may be the application's own.
    "lesson": (
        r"\b(?:lessons?|trick) (?:is|are)(?: not|n'?t) \w+ing\b|\blessons from the (?:api|db)\b",
        r", tell me\b",
    ),
    # A correction of a name in the code at hand.
    "note": (r"\bthe (?:button|variable|file|label|colou?r|parameter|argument|function) is\b",),
}


@cache
def _doubts(kind: str) -> re.Pattern[str]:
    return re.compile("|".join((*ANY_KIND, *BY_KIND[kind])))


def is_momentary(kind: str, words: str) -> bool:
    return bool(_doubts(kind).search(words)) and not re.search(LASTING, words)
