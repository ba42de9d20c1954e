"""What one sentence states, by a cue at its start. It comes in lower case, quotations masked.

The statement must last and make sense alone. Rules are shown in every later session, so doubt
means no.
"""

import re

from second_brain.user_text import QUOTED

Reading = tuple[str, int, int]  # The kind of statement, and where it starts and stops.

# A bare verb. "Always crashes", "never seen", "always null" and "never mind" are not orders.
_VERB = (
    r"(?!(?:mind|again|ever|the|an?|in|on|at|to|of|for|with|as|and|or|not|no|so|too|this|that|it|"
    r"my|been|seen|done|had|got|get|see|saw|ran|made|knew|heard|thought|found|said|sent|took|went|"
    r"came|felt|meant|told|wrote|understood|gonna|have(?! an? )|forgot|forget(?! to)|end up|seem|"
    r"null|none|true|false|zero|empty|same|fun|good|nice|happy|slow|fail|crash|hang|one|up|off|"
    r"\w{3,}ing|\w+[^e]ed|\w+[^su]s|using)\b(?<!embed))"
    r"[a-z][a-z-]++(?= |[.!,]|$)(?! (?:is|are|was)\b)"
)
PROJECT = r"(?:this|our) (?:repo(?:sitory)?|project|code ?base|team|monorepo|company)"
_FILLER = re.compile(
    r"(?>(?:(?:ok(?:ay)?|also|and|but|so|oh|btw|by the way|fyi|please|pls|plz|hey|claude|just|well|"
    r"yes|yeah|great|thanks|cool|ugh|again|important|one more thing(?! to)|anyway)"
    r"\b[\s,:!-]++|[*_]++)*)"
)
_CLAUSE = re.compile(r"(?:[,;]| [-–—]| and| but) ")
REMEMBER = re.compile(
    r"(?:(?:(?:can|could|would|will) you(?: please)?|i (?:want|need|'d like) you to|"
    r"you should|make sure (?:to|you)|always) )?"
    r"(?:(?:remember|memori[sz]e|(?:keep|bear)(?: this| that)? in mind|(?:don'?t|do not|never) "
    r"forget|(?:make a|take) note|note (?:down|to self|(?:this )?(?=for )|(?=that ))|"
    r"(?:save|add|commit|store|put)(?: this| that)? (?:to|in) (?:your )?(?:memory|notes)|"
    r"(?:a few|some|one(?: more)?|two|another)? ?things? to (?:remember|keep in mind)|worth "
    r"(?:remembering|noting))(?: (?:this|these)(?: \w++)?(?=:| for )| the following)?"
    r"(?: ?for (?:the future|future \w++|later|next time))?|note(?=:)|(?:you know,? )?"
    r"for (?:future \w++|the record|the future|next time))(?:[\s,:–—-]++|\b|$)(?:that\b\s*+)?"
)
_OUTRIGHT = re.compile(r"(?:remember|memori[sz]e|memory)\b.*(?:that|:)\s*+$")
REMEMBER_AFTER = re.compile(
    r"(?:^|[,;–—-] ?(?:so |and )?)(?:please )?(?:remember (?:that|this|it)|keep (?:that|this) in "
    r"mind|don'?t forget(?: that| this| it)?|note that down)(?: for [\w ]{1,20}|,? please)?[.!]*+$"
)
CORRECTION = re.compile(
    r"(?>(?:(?:no++|nope|wrong|correction|i told you"
    r"|that'?s (?:wrong|incorrect|outdated|not right))"
    r"(?:[,.:!]++ ?| [-–—] | (?=no\b|we |the |our |this |actually))|actually,? )+)"
)
_ONWARD = r"(?:from now on|from here on(?: out)?|(?:going|moving) forward(?! with)|henceforth)"
_DO = (
    r"(?:don'?t|do not|avoid|use|run|keep|write|put|prefer|ask|add|make sure|stop|follow|check|"
    r"answer|reply|name|include|update|commit|tell|show|give|be)\b"
)
_EACH = r"(?:whenever|(?:every|each|any) time)"
# "When the list is empty, always ..." specifies a feature, not a way of working.
_FIRST = (
    r"(?:(?:(?:when|if) (?:you|we|i|\w+ing)|before|after|for|in|on)\b[^,]{1,80}+, (?:please )?"
    rf"|in {PROJECT} )?"
)
_CUES = {
    "blocker": r"(?:(?:the|our|one|main|current|only|open) ){0,2}blocker(?::| is) (?!none|gone|fix)"
    r"|(?:(?:we'?re|we are|i'?m|i am) (?:still |currently )?blocked (?:on|by|until)"
    r"|(?:still )?blocked (?:on|until)) |(?:we'?re|we are|still)(?: still)? waiting (?:on|for) "
    r".*\b(?:team|vendor|legal|approv\w+|sign[- ]?off|upstream|credentials|access)\b"
    r"|.{0,40}\b(?:release|launch|rollout|migration|feature|upgrade|work|project|deploy\w*) is "
    r"(?:still )?(?:blocked (?:on|by|until)|on hold until) "
    r"|(?:we )?(?:can'?t|cannot) (?:ship|release|launch|deploy|merge|upgrade|go live|continue|"
    r"proceed)\b.* until ",
    "decision": r"(?:(?:after|in|at|yesterday|today|last)\b.{0,40}?)?(?:we|the team)(?:'ve| have|"
    r" has)?(?: all| finally)? (?:decided|agreed|chose|settled on|opted|ruled out|standardi[sz]ed)"
    r" (?!\w+ly\W*$)|(?:final |design )?decision(?::| is) "
    r"|(?:i(?:'ve| have)? )?decided (?:on|against|to (?:use|keep|drop|switch|go with|move|stay)) "
    r"|(?:(?:we(?:'re| are|'ll| will)?|i(?:'m)?|let'?s) (?:(?:go|going|went|stick|sticking) with|"
    r"picked|chose|switched to)|we(?:'ll| will|'re going to) use) .*\b(?:over|instead of|"
    r"rather than|because|since) "
    r"|we(?:(?:'re| are) (?:going|sticking) with| went with| picked) .* (?:for|as) "
    r"|let'?s use .* (?:over|instead of|rather than) .* (?:because|since) ",
    "lesson": r"(?:(?:the|a|one|big) )?(?:lessons?(?: learn(?:ed|t))?|gotcha|takeaway|pitfall)"
    r"(?: here)?(?::| is) |til:? |(?:we|i)(?:'ve)? learn(?:ed|t) (?:that|the hard way)"
    r"|we (?:found out|discovered) that "
    r"|(?:it )?turn(?:s|ed) out (?!it |i ).*\b(?:because|caused by|due to|needs|requires|only|"
    r"doesn'?t)\b|(?:the )?root cause (?:was|is|of .* was) (?!still|unk|unc|not)"
    r"|(?:we (?:already )?tried|last time (?:we|i)) (?!the fix|your|.*\bagain\b)"
    r".*\b(?:broke|failed|didn'?t|caused|too slow)",
    "preference": r"(?:(?:in|for|across) (?:all )?(?:of )?(?:my|this|our) \w++,? |in general,? |"
    r"personally,? )?(?:(?:i|we) (?:\w{2,12}ly |always |much )?prefer "
    r"(?!the |yours?|(?:not )?to(?: \w++)?\W*$)|my preference is "
    r"|i (?:always|never|usually|generally) (?:want|like|use) (?!this|that)"
    r"|i (?:like|hate|dislike|don'?t like|can'?t stand) (?!the |your |how |wh\w++ |th\w++ |it )"
    r"[^\s,]++ \S|i(?:'d| would) (?:rather|prefer) .*\b(?:in general|generally|always)\b)"
    r"|(?:call me|my name is|i go by) (?!when|if|back|after|once|crazy|old)"
    rf"\w++(?: \w++)?(?:[,.!]|$)|(?:i'?m|i am) .{{1,60}} so (?:always|never) {_VERB}"
    r"|(?:in|for|across) (?:all(?: of)? my|every one of my) (?:projects|repos),? (?:i|use|always) ",
    "rule": rf"{_FIRST}(?:(?:you (?:should|must)|make sure (?:to|you)|i want you to) )?"
    rf"(?:always|never(?:,? ever)?|(?:don'?t|do not) ever) {_VERB}"
    # "We never close the socket" reports a bug; a convention is about no one thing.
    rf"|{_FIRST}we (?:always|never) {_VERB}(?! the | it )(?!.*(?:\bso it|which is|bug|here\b))"
    rf"|we .{{1,60}} so (?:always|never) {_VERB}"
    rf"|(?:{_ONWARD}|as a rule)\b|(?:in (?:the )?future|next time),? (?:please |always )?{_DO}"
    rf"|(?:before|after) (?:every|each) [^,]{{1,40}}+, (?:please |always )?{_DO}"
    rf"|(?:we |i(?:'d like| want) you to |{_DO}).*\b{_ONWARD}"
    r"|under no circumstances |(?:stop|don'?t|do not) .*, ever\b"
    rf"|{_EACH} (?:you|we) [^,]{{1,80}}?,? (?:please |also |always )?{_DO}"
    rf"|{_EACH} you [^,]{{1,80}}+, (?:please |also |always )?(?!i |we |you |there ){_VERB}"
    r"|(?:(?:new|house|team|project|general|hard) )?(?:rule|convention|policy):"
    r"|(?:our (?:rule|convention|policy)|the (?:convention|rule(?= here| is (?:that|to))))"
    r"(?: here)? is (?!not|\w+(?:ed|ing|en)\b|wrong|too)"
    rf"|(?:in|for) {PROJECT},? (?:we (?!have|need|had|\w+ed\b)|\w+s (?:are|go|live|must) )"
    rf"|(?:in {PROJECT},? (?=use|don)|(?=(?:use|don'?t use|do not use) .* in {PROJECT}))"
    rf"|we (?:only |don'?t |do not )?use .*(?:\bhere\b|{PROJECT}|, not |anymore|everywhere)"
    rf"|{PROJECT} (?:only )?uses |(?:all|every) [\w ]{{1,40}} must (?!pass)"
    r"|we (?:don'?t|do not) allow "
    rf"|(?:\w++ ){{0,2}}\w+s (?:should|must) (?:always|never) {_VERB}(?!.* but )",
}
_KINDS = {kind: re.compile(cue) for kind, cue in _CUES.items()}
_STANDING = re.compile(
    rf"use |.*(?:{_EACH}|{PROJECT}|"
    r"\b(?:always|when \w+ing|(?:before|after) (?:every|each|\w+ing)))"
)
_ORDER = re.compile(rf"{_DO}|we (?:only |don'?t )?use ")
# "Make it remember that" is a feature, so later in a sentence only these count, after a break.
_ASKED_LATE = re.compile(r"remember that|remember:|keep in mind|don'?t forget that|from now on")
PASSING = re.compile(
    r"\b(?:for now|right now|for the moment|this (?:once|time)|(?<!decided )today|tonight|"
    r"(?:in|for|on|during) this (?:file|class|pr|task|session|change|loop|commit|case|chat|page|"
    r"conversation|refactor|screen|component)|lines? \d++|option (?:\d|[a-d]\b)|temporarily|"
    r"(?:first|second|third|last|other|latter|former) (?:one|option|version|approach)|"
    r"your (?:suggestion|idea|approach|version|plan)|my last|i'?m only|until you|"
    r"this (?:function|method|line|test|one|bug|error|approach))\b|^(?:always|never) .* here\W*$"
)
DOUBT = re.compile(r"\b(?:maybe|perhaps|probably|i think|i guess|not sure|suppose|what if)\b")
QUESTION = re.compile(
    r"(?:(?:do|does|did|should|shall|can|could|would|will|is|are|have) (?:we|you|i|it|the|there)|"
    r"why|what|how|which|who|where)\b"
)
# After "remember", these begin a reminiscence, an errand or the name of a checkbox.
_NO_FACT = re.compile(
    r"(?:when(?!.*,)|me|about|time|it(?! takes)|they|(?:this|that)(?! repo| project| app| service)|"
    r"those|these|he|she|you (?:said|were|\w+[^e]ed)|i (?:haven'?t|just|need|said|asked|told))\b"
    r"|\w++(?<!ly) (?:from|we|i|you) "
)
_HAS_VERB = re.compile(
    r"(?:we|i) |.*\b(?:is|are|has|have|was|must|can|only|(?:use|run|live|need|own|require)s)\b"
)
_LASTING_FACT = re.compile(
    r"we (?:use|deploy|run|support|host|store|keep|target|release|moved|switched|migrated|renamed|"
    r"dropped|only|no longer|(?:don'?t|do not) (?:use|support))\b|we(?:'re| are) (?:on|using) "
    r"|(?:[\w.-]++ ){1,4}(?:lives? (?:in|at|on|under)|runs? (?:on|with|via)|(?:is|are) (?:called|"
    r"hosted|stored)|moved to|listens|(?:is|are) in \S*/\S*, not)\b"
    r"|(?:the|our) (?:[\w.-]++ ){0,3}(?:port|branch|database|db|url|endpoint|version|region|host|"
    r"bucket|limit|timeout|domain|manager|runner) is (?!still|not|down|fine|wrong|empty|slow|null|"
    r"behind|ahead|too|up|\w+(?:ing|ed|en)\b)"
)
_DANGLING = re.compile(
    r"(?:[\w']++ ){1,4}(?:it|that|this|them|those|so)(?: again| way| like th\w++)?(?:[,.!]|$)"
    r"|[^,]{0,30}\b(?:do|did|tried) (?:it|that|this)\b|.*\bit should\b|.*, which is \w++$"
)
_EMPTY_WORDS = re.compile(
    r"\b(?:a|an|the|to|of|on|in|is|are|be|it|this|that|i|we|you|and|do|with|for|from|now|please|"
    r"always|never|ever|again|ok|okay|thanks|later|go|let'?s|going|forward|future|next|time)\b"
)


def skip_filler(words: str, at: int) -> int:
    filler = _FILLER.match(words, at)
    return filler.end() if filler else at


def read(words: str, *, asked: bool, corrected: bool) -> Reading | None:
    """The kind of statement that a sentence makes, and where the statement starts and stops."""
    first, stop = skip_filler(words, 0), len(words)
    if correction := CORRECTION.match(words, first):
        first, corrected = skip_filler(words, correction.end()), True
    if reading := _read_clause(words, first, stop, asked=asked, corrected=corrected):
        return reading
    for clause in _CLAUSE.finditer(words, first):
        at = skip_filler(words, clause.end())
        if _ASKED_LATE.match(words, at) and not DOUBT.search(words, 0, at):
            return _read_clause(words, at, stop, asked=False, corrected=False)
    return None


def _read_clause(
    words: str, first: int, stop: int, *, asked: bool, corrected: bool
) -> Reading | None:
    polite = words.startswith(("can you", "could you", "would you", "will you"), first)
    lead = REMEMBER.match(words, first)
    if "?" in words[-3:]:
        if not (polite and lead and lead[0].rstrip().endswith(("that", ":"))):
            return None
        stop = len(words.rstrip("?!"))
    # "Note that" mostly points at the task in hand, so the fact has to look lasting.
    weak = bool(lead and re.fullmatch(r"note:? (?:that )?", lead[0]) and "please" not in words)
    if lead:
        first, asked, corrected = lead.end(), not weak, corrected or weak
    if trailer := REMEMBER_AFTER.search(words, first + 1):
        stop, asked = trailer.start(), True
    if errand := bool(lead) and words.startswith("to ", first):
        first += len("to ")
    stop = first + len(words[first:stop].rstrip())
    said = words[first:stop]
    if said.startswith(","):  # "Remember that, it matters" points back.
        return None
    if not _stands_alone(said):
        # The person asked outright, so doubt only keeps it out of the hot tier.
        is_outright = bool(lead and _OUTRIGHT.search(lead[0])) and not _NO_FACT.match(said)
        return ("note", first, stop) if is_outright and content_words(said) >= 4 else None
    kind = next((kind for kind, cue in _KINDS.items() if cue.match(said)), None)
    if kind is None and errand:
        kind = "rule" if _STANDING.match(said) else None
    elif kind is None and asked and not _NO_FACT.match(said):
        # With no "that" or colon, "don't forget the semicolon" has an object and states nothing.
        clause = not lead or re.search(r"that|[:,-]", lead[0]) or _HAS_VERB.match(said)
        is_rule = _is_order(said) or re.search(r"\bso (?:always|never) ", said)
        kind = None if not clause else "rule" if is_rule else "note"
    elif kind is None and corrected and _LASTING_FACT.match(said):
        kind = "rule" if _is_order(said) else "note"
    return (kind, first, stop) if kind else None


def _is_order(said: str) -> bool:
    # Many verbs are nouns too: "build times are slow".
    return bool(_ORDER.match(said)) and not re.search(r"\b(?:is|are|has|lives?|runs)\b", said)


def _stands_alone(said: str) -> bool:
    if any(cue.search(said) for cue in (PASSING, DOUBT)):
        return False
    if QUESTION.match(said) or _DANGLING.match(said):
        return False
    return content_words(said) >= 2


def content_words(said: str) -> int:
    return len(re.findall(rf"[\w{QUOTED}][^\s,]*+", _EMPTY_WORDS.sub("", said)))
