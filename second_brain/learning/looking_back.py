"""Recognising a prompt that asks about earlier work, and not for new work."""

import re

from second_brain.search import dates

MAX_CHARS = 160
MEANT = "more"  # A key in `sent_text`: the session that "continue" was taken to mean.
ANY_TIME = 2e9  # A stand-in for the present, where only a date's words matter.
# These ask where an earlier session stopped.
STOPPED = (
    r"\bwhere (?:were|was|did|are) (?:we|i|you)(?: at\b| leave(?: off)?| stop|\W*$)"
    r"|\bwhere (?:were we|was i)(?= (?:with|on|in|again)\b)|\bleft off\b"
    r"|\bwhat (?:were|was) (?:we|i) (?:doing|working)|\bcatch me up\b"
    r"|на ч[её]м (?:мы )?остановились"
)
# In these, "continue" can only mean an earlier session.
EARLIER = STOPPED + r"|\b(?:last|previous) (?:session|time)\W*$|\bfrom yesterday\b|前回|上次"
# The group has the verbs that can as well begin a new task, as in "finish the README".
GO_ON = (
    r"(?:(?:ok(?:ay)?|please|pls|so|now|hi|hey|let'?s|can you|can we|just|bitte)\b[\s,.!]*)*"
    r"(?!\w+ (?:button|statement|keyword|link|page|is|does|fails)\b)"
    r"(?:(?:on continue|contin(?:u(?:e|ing|a|ar|ons|ez|er|emos|amos|iamo))?"
    r"|contin[uú]a|contnue|contiue"
    r"|contine|contiune|conitnue|cotinue|coninue|contunue|contniue|continu[ue]e"
    r"|go on|keep (?:going?|working|at it)|carry on|what'?s (?:next|left)|(?:next|status)\W*$"
    r"|(?:get )?back to (?:it|work)|weiter(?:machen| geht'?s)?|mach weiter|sigue"
    r"|(resume|proceed|pick (?:it |back )?up|finish))\b|продолж\w*|дальше|続|つづ|继续|繼續|계속)"
)
# Beside "continue" or a question about a day, these name no subject.
FILLER = frozenset(
    """a again ahead an and at bitte do doing favor for from here i in it job last left my next now
    off on our please pls por previous session step stopped task thanks that the then there things
    this time to up was we were what where with work working yesterday you your""".split()
)
# A question about a day's work has no other words than these and the date.
DAY_WORDS = frozenset(
    """a about accomplish accomplished again all and been can change changed changes did do doing
    done finish finished get give got had happen happend happened has have here hey hi i in last me
    my of ok okay on our please pls project quick recap remind repo s session sessions ship shipped
    so summarise summarize summary tell the this to up us was wat we were what whats wht with work
    worked working you""".split()
)
ASKING = frozenset("what whats wat wht recap summarise summarize summary remind".split())
PAST = frozenset("did done got happend happened was were worked".split())
WHO = frozenset("happend happened i we you".split())
# A question about a day may end with its subject, or with what the answer is for.
ABOUT = r"\b(?:on|with|about|regarding|in|to|for)((?: +[\w./'-]+){1,4})[\s?!.]*$"
OCCASIONS = frozenset("daily meeting report stand standup status update weekly".split())
# German, Spanish, French, Italian, Portuguese, Russian, Japanese, Chinese and Korean.
DATES = {
    "yesterday": "gestern|ayer|hier|ieri|ontem|вчера|昨日|きのう|昨天|어제",
    "today": "heute|hoy|aujourd'hui|oggi|hoje|сегодня|今日|きょう|今天|오늘",
    "last week": "letzte woche|vorige woche|la semana pasada|la semaine dernière"
    "|la settimana scorsa|la scorsa settimana|na semana passada|semana passada"
    "|на прошлой неделе|先週|上周|上週|上个星期|上個星期|지난주|지난 주",
}
# "What did we do?" in the same languages. The group is its subject, if it has one.
WHAT_WAS_DONE = (
    r"(?:(?:was|woran) (?:haben wir|habe? ich|hast du) (?:alles )?(?:(?:an|am|bei|mit) (.+) )?"
    r"(?:gemacht|getan|geschafft|erledigt|gearbeitet)"
    r"|(?:(?:en )?qu[eé] (?:hicimos|hice|hiciste|hemos hecho|trabajamos)"
    r"|(?:qu'est-ce qu(?:'on a|e j'ai|e nous avons)|qu'a-t-on|qu'avons-nous|qu'ai-je) fait"
    r"|on a fait quoi|(?:che )?cosa (?:abbiamo|ho|hai) fatto|o que (?:nós |eu )?(?:fizemos|fiz)"
    r"|(?:что|чем|над чем) (?:мы |я |ты )?(?:с?делал|занимал|работал)\w*)"
    r"(?: (?:con|en|sur|su|com|em|по|с) (.+))?"
    r"|は? ?(?:私たちは)? ?(?:何|なに)を?(?:し|やっ|やり)"
    r"(?:てい?)?(?:まし)?た(?:っけ|か|の|んだっけ)?"
    r"|(?:我们|我們|我|你)? ?都?(?:做|干|幹)了些?(?:什么|什麼|啥|哪些)(?:工作)?"
    r"|(?:우리가? )?(?:에 )?(?:뭐|뭘|무엇을) ?했\w*)"
)


def asks_to_continue(prompt: str) -> bool:
    """Whether it says to go on, or asks where work stopped, and asks for nothing else."""
    if len(prompt) > MAX_CHARS or not opens_by_continuing(prompt):
        return False
    said = _plain(prompt)
    if not said.isascii():  # The filler words are English.
        return len(said.split()) <= 4
    asked = re.search(STOPPED, said)
    is_only_asking = (
        asked and asked.start() < 12 and re.fullmatch(ABOUT, said[asked.end() :].strip())
    )
    return bool(is_only_asking) or not subject_of(prompt)


def opens_by_continuing(prompt: str) -> bool:
    return bool(re.match(GO_ON, _plain(prompt))) or names_an_earlier_session(prompt)


def takes_over(prompt: str) -> bool:
    """Whether it makes earlier work this session's task, and does not only refer to it."""
    said = _plain(prompt)
    if found := re.match(GO_ON, said):
        return not found[1] or not subject_of(prompt)
    return len(prompt) <= MAX_CHARS and bool(re.search(STOPPED, said))


def names_an_earlier_session(prompt: str) -> bool:
    return len(prompt) <= MAX_CHARS and bool(re.search(EARLIER, prompt.lower()))


def subject_of(prompt: str) -> list[str]:
    """The words that say which work is meant, as in "where were we with the refunds?"."""
    if day := _day_asked_about(prompt, ANY_TIME):
        rest = day[1]
    else:
        rest = _plain(prompt)
        rest = rest[found.end() :] if (found := re.match(GO_ON, rest)) else rest
        rest = re.sub(rf"^(?:\w+[ ,]+)?(?:{STOPPED})|{EARLIER}", " ", rest)
    return [word for word in re.findall(r"\w+", rest) if word not in FILLER]


def asks_about_a_day(prompt: str) -> bool:
    return bool(_day_asked_about(prompt, ANY_TIME))


def span_asked_about(prompt: str, now: float) -> tuple[float, float] | None:
    """The start and end of the time in "what did we do yesterday?"."""
    day = _day_asked_about(prompt, now)
    return day[0].seconds() if day else None


def _plain(prompt: str) -> str:
    return prompt[:MAX_CHARS].strip().lower().replace("’", "'")


def _day_asked_about(prompt: str, now: float) -> tuple[dates.Span, str] | None:
    """The time, and the subject if the question has one."""
    if len(prompt) > MAX_CHARS:
        return None
    said = _plain(prompt)
    if ASKING.isdisjoint("".join(c if c.isalpha() else " " for c in said).split()):
        return _in_another_language(said, now)
    spans, rest = dates.find(
        re.sub(r"\by(?:[est]{2,3}e?r?[day]{2,3}|day)\b", "yesterday", said), now
    )
    if not spans:
        return None
    if DAY_WORDS.issuperset(re.findall(r"\w+", rest)):
        return spans[0], ""
    if not (about := re.search(ABOUT, rest)):
        return None
    asked, subject = set(re.findall(r"\w+", rest[: about.start()])), re.findall(r"\w+", about[1])
    is_occasion = OCCASIONS.issuperset(set(subject) - FILLER)
    if asked <= DAY_WORDS and (is_occasion or (asked & PAST and asked & WHO)):
        return spans[0], "" if is_occasion else about[1]
    return None


def _in_another_language(said: str, now: float) -> tuple[dates.Span, str] | None:
    for english, names in DATES.items():
        # Most prompts have none of these, and so do not pay for compiling the pattern.
        for name in (name for name in names.split("|") if name in said):
            rest = " ".join(said.replace(name, " ").strip("¿?？!！.。 ").split())
            if found := re.fullmatch(WHAT_WAS_DONE, rest):
                return dates.find(english, now)[0][0], found[1] or found[2] or ""
    return None
