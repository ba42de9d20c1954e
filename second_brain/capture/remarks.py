"""Statements whose cue may stand anywhere in the sentence, which is then kept whole.

`openings` reads a sentence from its start and can trim its lead-in. People also mark what lasts
in passing: "we got burned by this", "in this repo", "that's blocked". Each tuple below is the ways
of saying one thing. They see lower-case text, with quotations and code masked.
"""

import re
from functools import cache

PLACE = r"(?:repo\w*|project|code ?base|team|monorepo|app|org|crate|firmware|library|\w+ code)"
HERE = rf"(?:in|for|on|across|throughout) (?:this|our|the whole|the entire|the) {PLACE}\b"
OURS = rf"(?:in|across|throughout|on) (?:this|our) {PLACE}\b"
MUST = r"(?:always|never|only|must|all|every|any|we|ha(?:s|ve) to|don'?t|do not|go(?:es)?|lives?)"
HABIT = (
    r"(?:always|never|only|don'?t|do not|use|name|keep|write|put|follow|prefer|run|squash|rebase"
    r"|pin|store|prefix|indent|deploy|require|avoid|ship|tag|version|call|spell|do)\b"
)
HALTED = r"(?:parked|on hold|on ice|stalled|paused|frozen|shelved|gated|stuck|dead in the water)"
TIME_LOST = r"(?:lost|wasted|spent|took (?:us|me)) .{0,30}\b(?:hours?|days?|afternoon|week\w*)\b"
STANDING = r"(?:standing|general|ground|house|team|golden|hard|project|repo|company|firm|new|one)"

BLOCKER = (
    r"(?:\bis|\bare|'s|'re|'m|\bstill|\bremains?|^)(?: ?\w+ly| still| now)? ?(?:blocked|held up)\b",
    r"\b(?:main|open|big|hard|one|current|only|our|a) blocker\b",
    r"\b(?:blocking|holding up) (?:us|the (?:release|launch|rollout|\w+ work))",
    rf"\b{HALTED}\b.*\b(?:until|till?|pending|waiting|upstream|vendor|team|legal|hasn'?t|approv)",
    r"\b(?:can'?t|cannot|won'?t be able to|no way to|unable to|nothing \w+) (?!reproduce).{3,90}"
    r"\b(?:until|till?) (?!i |you |it |the (?:tests?|page|user|form|request|build|job)\b)",
    r"\b(?:can'?t|cannot) (?:move forward|proceed|go ahead|go live|progress|ship|launch)\b",
    r"\b(?:we'?re|we are|still|been) waiting (?:on|for) (?!you|the (?:tests?|build|page|resp))",
    r"\bwaiting (?:on|for) .*\b(?:approv|sign.?off|legal|vendor|procurement|support|team)",
)
LESSON = (
    r"\blessons? (?:learn|from|here|is|was|for|of)|\b(?:the|big|main|hard|good|painful) lesson\b",
    r"\blearn(?:ed|t) (?:from|that|this|today|last|something)|\bwhat (?:we|i) learn",
    r"\bthe hard way\b|\bhard.(?:won|earned)\b|\bnot learn twice\b|\bnow (?:we|i) know\b",
    r"\b(?:got|been|we were|gotten) (?:burn(?:ed|t)|bitten|bit|stung)\b",
    r"\b(?:bit|burn(?:ed|t)|bitten) (?:us|me)\b|\bnot (?:making|repeating) that mistake",
    r"\b(?:takeaway|gotcha|footgun|pitfall|moral of the story)\b.*[:,-] ",
    r"\bin (?:hindsight|retrospect)\b|\bpost-?mortem\b.*(?:[:-] |showed|found)",
    r"\bthe trick (?:is|was)\b|\bcost (?:us|me) \w+ (?:\w+ )?(?:hour|day|week|afternoon)",
    rf"\b{TIME_LOST}.*(?:\bturn(?:s|ed) out|figur\w+ out|\bbecause\b|\blearn|discover|reali[sz])",
    r"^(?:we |i )?(?:finally )?(?:found out (?:that|the|why)|figured out why)\b",
)
DECISION = (
    r"\b(?:we|team|everyone|they|it'?s|that'?s|it was|has been|'ve|all|just)(?: \w+){0,2} "
    r"(?:decided|agreed|settled on|opted|voted|landed on)\b",
    r"^(?:decided|agreed|settled)\b(?!\W*$|, )|^(?:decision|verdict)\b",
    r"\b(?:the|our|final|my) (?:decision|verdict|final call|ruling)\b ?(?::|is|was|from|on)",
    r"\bsigned off on\b|\b(?:it'?s|that'?s) (?:official|final|settled|decided)\b|\blocked in\b",
    r"\bmade (?:up (?:my|our) minds?|(?:the|a) (?:call|decision))\b|\bis off the table\b",
    r"\b(?:call|decision) (?:has been|was|is) made\b|\bit is, (?:\w+ ){4}",
    r"(?:\bare|'re|'m) (?:committing to|standardi[sz]ing on|settling on)\b",
    r"\b(?:outcome|upshot|conclusion) (?:of|from) (?:the|our) (?:\w+ ){0,2}(?:review|meeting|rfc)",
    r"\b(?:we'?re|we are|i'?m|we'?ll) (?:going|go|sticking|stick|staying|stay) (?:with|on)\b"
    r"(?! (?:that|this|it|your|option|lunch|holiday|vacation))|\bwe (?:chose|picked|went with)\b",
)
PREFERENCE = (
    r"\bi(?:'d| would)?(?: \w+ly| always| much| tend to)+ (?:prefer|rather|want|like)\b"
    r"(?! (?:to know|this|that|the|your))",
    r"\bi (?:like|love|hate|prefer) it (?:best |better |more )?when\b|\bi (?:learn|work) best\b",
    r"\bhow i (?:work|like (?:it|things|to work))\b|\bpersonal(?:ly i| preference)\b",
    r"\bmy (?:own |general )?(?:preference|pet peeve|favou?rite way|working style|taste)\b",
    r"\b(?:is|are) (?:not )?my (?:thing|style)\b|\bi'?m (?:always|generally|usually) happier\b",
    r"(?:\bnot a fan of|\bi (?:can'?t stand|hate|dislike)) (?!th|how|your|it)",
    r"\bi(?:'m| am| use| work| read| have) [^,.]{2,50},? so "
    r"(?:\w+ ){0,8}?(?:always|never|whenever)",
    r"\bi'?m (?:colou?r.?blind|dyslexic)\b|\bi like (?:to|my) \w+\b.*\b(?:myself|always|first)\b",
)
RULE = (
    rf"\b{STANDING} (?:rules?|instructions?|policy|conventions?|style|standards?)\b"
    r"(?: here| for th\w+ \w+)?(?: is|:|,| -| we |\W*$)",
    r"\b(?:our|the) (?:\w+ )?(?:convention|policy|house style) (?:here |in th\w+ \w+ )?is (?!not)",
    r"\bby convention\b|\bno exceptions\W*$|\bwithout exception\b|\bnon-?negotiable\b",
    r"\bhow we do (?:it|things)\b|\bmake it a (?:habit|rule)\b|\boff.limits\b|, ever\W*$",
    r"\b(?:goes|applies|holds) (?:for|to) (?:every|all|any)\b|\bevery time (?:after|from)\b",
    r"\b(?:in|for) (?:all |any |every )?(?:future|later) (?:sessions?|work|prs?|changes?|commits)",
    rf"{HERE},? (?:all|every|no|we|always|never|only|\w+s (?:are|go|live|must|get|use|have))\b",
    rf"\b{MUST}\b.*{OURS}|{OURS}.*\b(?:must|ha(?:s|ve) to)\b|^no \w+ .*{OURS}",
    rf"\bwe {HABIT}.*\b(?:here|everywhere)\b|\w+s (?:are|go|live|get) (?:\w+ ){{1,5}}here\W*$",
    r"(?:^|, |and )we (?:always|never|only) (?!get|see|have|had)(?:\w+)(?<!ed) (?!the |it |th)",
    r"^(?:\w+ )?(?:alwyas|alwasy|allways|alway|nevr|nver) \w+",
)
KEEPING = (
    r"\b(?:write|jot|note|take|put) (?:this|that|it) down|\b(?:hold|hang) on ?to th\w+",
    r"\b(?:store|save|keep|log|record|note|memori[sz]e|file|stash) (?:this|that)(?: one| fact)?"
    r"(?: away| somewhere| for \w+(?: \w+)?)?(?= ?[:,.-]|$)",
    r"\bmental note|\bnote for (?:later|your|next)|\b(?:to|into) (?:long.term )?memory(?= ?[:,-])",
    r"\b(?:for|in|to|into) your (?:own )?(?:notes|memory|records)|\bdon'?t lose th\w+",
    r"\bfor (?:future|later) (?:reference|sessions?|you)|\bworth (?:knowing|keeping|saving)",
    r"\bso you (?:know|have it|remember) (?:for )?(?:next|later|in)|\byou'?ll need (?:this|that)",
    r"\b(?:things?|fact|one) to (?:remember|keep)|\b(?:want|need) you to (?:remember|know)",
    r"^(?:\w+ ){0,2}(?:remmeber|rmember|remeber|rember|remembr|rememeber|remmember)\b(?! to)",
    r"(?:^|please |pls |so |and )(?:remember (?:that|this|it)|keep th\w+ in mind)(?:,| when|\W*$)",
    rf"{OURS} means\b",
)
CUES = {
    "blocker": BLOCKER,
    "lesson": LESSON,
    "decision": DECISION,
    "preference": PREFERENCE,
    "rule": RULE,
    "note": KEEPING,
}
# A task, a denial or a supposition, whatever cue it has.
NOT_STATED = (
    r"^(?:(?:please|pls|now|then|and|also|ok|can you|could you) )*(?:add|build|create|fix|find"
    r"|make(?! it a)|write(?! \w+ down)|implement|search|grep|list|show|check|update|change|rename"
    r"|replace|remove|delete|draft|explain|summari[sz]e|document|generate|convert|look|see|help"
    r"|tell|let'?s (?:see|check)|if|when(?! you)|once|imagine|say|pretend|redo|rewrite|put|move)\b",
    r"(?:n'?t|\bnot|\bnever|\bnothing(?:'s| is)?|\bun)(?: yet| been)? ?(?:decided|agreed|blocked)",
    r"\bno longer (?:blocked|waiting)|\b(?:was|were) blocked\b|\bblocked by (?:cors|csp|the brow)",
    r"\b(?:users?|requests?|thread|button|popup|port|ui) (?:is|are) (?:\w+ )?blocked",
    r"\b(?:might|would have|hypothetically|assuming|wonder|thought we|did we|have we)\b",
)
# After "no", a fact is being put right only if it is about a named thing and set against another.
CORRECTING = (r"^(?:no(?: no)?|nope|wrong|actually|correction|that'?s not \w+|you keep \w+ing)\b",)
FACT = (r"^(?!(?:it|that|this|i|you|there)\b)(?:[\w§./-]+ ){1,7}(?:is|are|isn'?t|aren'?t) ",)
CONTRAST = (r", (?:\w+'re |it'?s )?not |\b(?:is|are)(?: not|n'?t) (?:the|an?) |, it'?s ",)
A_BUG = (r"\b(?:still|fail|broken|work|error|wrong|bug|problem|issue|mean|what|there|line)",)


@cache
def _compiled(patterns: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


def _has(patterns: tuple[str, ...], words: str) -> bool:
    return _compiled(patterns).search(words) is not None


def kind_of(words: str, previous: str = "") -> str | None:
    """The kind of statement that a sentence makes by a cue inside it, if it makes one."""
    if _has(NOT_STATED, words):
        return None
    if kind := next((kind for kind, cues in CUES.items() if _has(cues, words)), None):
        return kind
    lead = _compiled(CORRECTING).match(words)
    said = words[lead.end() :].lstrip(" ,:.") if lead else words
    is_correction = (
        (lead or _has(CORRECTING, previous)) and _has(FACT, said) and _has(CONTRAST, said)
    )
    return "note" if is_correction and not _has(A_BUG, said) else None


def is_only_a_cue(words: str) -> bool:
    """Whether it speaks of the sentence beside it, as "Write this down" and "That's a rule" do."""
    if re.search(r"[:,] (?!it'?s |you'?ll )\S+ \S+ \S+| - \w", words):
        return False
    is_pointing = _has(KEEPING, words) or re.match(r"that'?s|this is|that |figured", words)
    return len(words.split()) <= (10 if is_pointing else 4)


def is_half(words: str) -> bool:
    """Whether it says only what is not so. What is so tends to follow."""
    is_denial = re.search(r"\b(?:(?:is|are|do|does)(?: not|n'?t))\b", words)
    return bool(is_denial) and not re.search(r"\w{4}[,;:] |instead|because|lesson", words)


def is_other_half(words: str) -> bool:
    return is_statement(words) and bool(re.search(r"\b(?:is|are|only|instead|always)\b", words))


def is_afterthought(words: str) -> bool:
    """Whether it draws a moral from the sentence before it, and needs that to be understood."""
    return bool(re.match(r"(?:moral of the story|(?:good|hard|painful) lesson), ", words))


def is_statement(words: str) -> bool:
    is_errand = re.match(r"(?:pls|please|anyway|now|so|can you)\b", words)
    return not (is_errand or words.endswith("?") or _has(NOT_STATED, words))
