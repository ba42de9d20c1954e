"""Test runners, installers and git transfers: drop lines known to be noise, and keep all others.

Patterns are matched at the start of one line, and their repeats are possessive or bounded.
"""

import re
from typing import NamedTuple

NEVER = "(?!)"
SOURCE_LINES = 4


class Noise(NamedTuple):
    """The lines of one tool's output that can be dropped."""

    # One of these is in any output of the tool.
    signs: tuple[str, ...]
    line: str
    # From `pause` to `resume` lies a failure's own text, which may look like anything.
    pause: str = NEVER
    resume: str = NEVER
    # How many lines before a pause say what failed.
    lead: int = 0

    def drop(self, lines: list[str]) -> list[str]:
        is_noise, pauses, resumes = (
            re.compile(pattern).match for pattern in (self.line, self.pause, self.resume)
        )
        kept: list[str] = []
        is_paused, last_kept = False, -1
        for at, line in enumerate(lines):
            if is_paused:
                is_paused = not resumes(line)
            elif pauses(line):
                is_paused = True
                kept += lines[max(last_kept + 1, at - self.lead) : at]
            if is_paused or not is_noise(line):
                kept.append(line)
                last_kept = at
        return kept


PYTEST = Noise(
    ("test session starts", "[100%]"),
    r"(?:[^\s:]++::(?>(?:(?! FAILED| ERROR| PASSED).)+) PASSED *+|(?:\S++ )?[.s]++ *+)"
    r"(?:\[[ \d%/]++\])?$|(?:\[gw\d++\] \[[ \d%/]++\] )?PASSED [^\s:]++::"
    r"|(?:cachedir|plugins|configfile): ",
    pause=r"=++ (?:FAILURES|ERRORS) =",
    resume=r"=++ short test summary info =",
)
TESTS = (
    PYTEST,
    Noise(("\nRan ",), r"\w++ \([\w.]++\) \.\.\. ok$|\.++$", pause=r"(?:FAIL|ERROR): "),
    # jest and vitest
    Noise(
        ("Test Suites: ", " Test Files "),
        r" *+(?:[✓√] |PASS )",
        pause=r" *+● |⎯",
        resume=r"(?:PASS|FAIL) ",
    ),
    # go test: a test's log comes between its RUN line and its result.
    Noise(
        ("=== RUN ", "[no test files]"),
        r"=== (?:RUN|PAUSE|CONT|NAME) | *+--- PASS: |\? ++\S++\s++\[no test files\]",
        pause=r" ++\S++ (?<!--- )|panic: |fatal error: ",
        resume=r"=== | *+--- (?:PASS|FAIL|SKIP): ",
        lead=1,
    ),
    Noise(
        ("\ntest result: ",),
        r"test (?>(?:(?! \.\.\. ).)+) \.\.\. ok$",
        pause="failures:",
        resume="test result: ",
    ),
)
CARGO = Noise(
    ("Compiling ", "Checking ", "Downloaded "),
    r" ++(?:Compiling|Checking|Downloading|Downloaded|Fresh|Adding) [\w-]++ v\d",
)
INSTALLS = (
    # pip
    Noise(
        ("Collecting ", "Requirement already satisfied"),
        r" *+(?:Collecting |Downloading |Using cached |Requirement already satisfied: |━"
        r"|Installing collected packages: |Stored in directory: |Created wheel for )",
        pause=r" *+(?:error|ERROR)\b",
        lead=6,
    ),
    # uv: once a version is removed, the additions say what replaced it.
    Noise(("Resolved ", "Installed "), r" \+ [\w.-]++==| ?Download(?:ing|ed) ", pause=" - |error"),
    # npm, pnpm and yarn
    Noise(
        ("npm http ", "npm timing ", "Progress: resolved ", "YN0013", "] Fetching packages"),
        r"npm (?:http (?:fetch \w++ [23]\d\d|cache)|timing) |Progress: resolved |\++$"
        r"|➤ YN0013: |\[\d/\d\] |[├└]─ \S++$",
    ),
    # apt
    Noise(
        ("Reading package lists", "(Reading database"),
        r"(?:Get|Hit):\d|\(Reading database |Selecting previously unselected |Preparing to unpack "
        r"|Unpacking |Setting up |Processing triggers for |update-alternatives: using ",
        pause="dpkg: error|E: ",
        lead=3,
    ),
)
GIT = Noise(
    ("",),
    r"(?:remote: )?(?:(?:Enumerating|Counting|Compressing|Receiving|Writing|Unpacking) objects"
    r"|Resolving deltas|Updating files): ++\d++(?:% \([\d/]++\))?[\d.,| KMGiB/s]*+(?:done\.)? *+$",
)


def without_far_source(lines: list[str]) -> list[str]:
    """pytest prints a function down to the line that failed. Its last few lines are enough."""
    kept: list[str] = []
    start = None
    for line in lines:
        if line.startswith(">   ") and start is not None and len(kept) - start > SOURCE_LINES + 1:
            kept[start:-SOURCE_LINES] = ["    ..."]
        kept.append(line)
        if line and not line.startswith("    "):
            start = None
        elif start is None and line.startswith(("    def ", "    async def ")):
            start = len(kept)
    return kept


def without_runner_frames(lines: list[str]) -> list[str]:
    is_frame = re.compile(
        r" ++at (?:[^(]++\()?(?:node:internal/|\S{0,200}?node_modules/@?(?:jest|vitest))"
    ).match
    return [line for line in lines if not is_frame(line)]
