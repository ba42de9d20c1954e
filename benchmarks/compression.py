"""How much captured output shrinks, and whether any failure is lost.

Run from the repository's root:

    python -m benchmarks.compression FOLDER [--show NAME]

Each `TOOL-case.txt` in the folder has a command on its first line and then what that printed.
Sizes are characters and include the closing line. A long output that passes through counts as 0%.
Failures are found by patterns that share nothing with the filter's.
"""

import argparse
import re
from collections import defaultdict
from pathlib import Path

from second_brain import shell
from second_brain.context.compress import saved, shorten

FAILURES = (
    r"^(?:FAILED|ERROR|FAIL:|ERROR:) (\S+)",
    r"^E +(\S.*)",
    r"^\s*(?:--- FAIL:|[✕×●]|FAIL ) ?(\S.*)",
    r"^test (\S+) \.\.\. FAILED",
    r"panicked at .*\n(.+)",
    r"^\s+\w+_test\.go:\d+: (.+)",
    r"^\s*(\w*(?:Error|Exception): .+)",
    r"\b((?:error|warning|fatal)(?:\[\w+\]| TS\d+)?: .+)",
    r"^\s+\d+:\d+\s+((?:error|warning) .+)",
    r"^(?:\S+:\d+:\d+: )?([A-Z]+\d{3,4} .+)",
)
# Their lines are other people's text, in which "error" reports nothing.
LISTINGS = ("git", "grep", "rg", "find", "ls", "tree")


def failures(output: str) -> set[str]:
    return {" ".join(m.split()) for p in FAILURES for m in re.findall(p, output, re.MULTILINE)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--show", help="Print this capture as the model would get it.")
    arguments = parser.parse_args()
    sizes = defaultdict(list)
    checked = lost = 0
    for path in sorted(arguments.folder.glob("*.txt")):
        line, _, output = path.read_bytes().decode("utf-8", errors="replace").partition("\n")
        if output.count("\n") < shorten.SHORT_LINES and len(output) < shorten.SHORT_CHARACTERS:
            continue
        short = shorten.compress(shell.commands(line), shell.is_filtered(line), output)
        copy = Path("/home/me/.second-brain/cache/outputs/0123456789ab.txt")
        text = saved.reply(short, copy) if short else output
        tool = path.stem.partition("-")[0]
        wanted = set() if tool in LISTINGS else failures(output)
        flat = " ".join(text.split())
        missing = [each for each in wanted if short and each not in flat]
        checked, lost = checked + len(wanted), lost + len(missing)
        for name in (tool, "all"):
            sizes[name].append((len(output), len(text)))
        print(f"{path.stem:22}{len(output):>9,}{1 - len(text) / len(output):>6.0%}", *missing[:3])
        if path.stem == arguments.show:
            print(text)
    print(f"\n{'tool':10}{'n':>4}{'total':>7}{'mean':>6}{'>=70%':>7}")
    for tool, pairs in sorted(sizes.items()):
        shares = [1 - after / before for before, after in pairs]
        total = 1 - sum(after for _, after in pairs) / sum(before for before, _ in pairs)
        mean, met = sum(shares) / len(shares), sum(share >= 0.7 for share in shares)
        print(f"{tool:10}{len(pairs):>4}{total:>7.0%}{mean:>6.0%}{met:>7}")
    print(f"\n{lost} of {checked} failing names and error messages lost")


if __name__ == "__main__":
    main()
