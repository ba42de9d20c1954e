"""A shell line split into the words of its commands, with nothing expanded.

It needs only the standard library, so it answers before anything is installed, and a hook saves
the import of a grammar. What a command would do, in which folder and to what, is for `script`.
"""

import re

MAX_DEPTH = 40
KEYWORDS = "if then elif else fi while until do done esac { } !".split()
NO_COMMANDS = ("for", "select", "[")
# What may stand between two words.
MARK = (
    r"(?P<space>[ \t\r]+|\\\n|#.*|\[\[ .{0,500}? \]\]|\(\([^()\n]{0,200}\)\))"
    r"|(?P<heredoc>\d{0,2}<<(?!<)-?)|(?P<redirect>\d{0,2}(?:<<<|&>>?|>[>|&]|<[>&]|[<>](?!\()))"
    r"|(?P<function>\(\))|(?P<end>;;|[;&|\n()])"
)
CASE_PATTERN = r"(?>(?:\s|#.*){0,200})(?!esac\b)\(?(?:[^\n();]|\\\n){1,300}\)"
NESTED = r"(?P<kept>\$\(\([^()\n]{0,200}\)\)|\$\{[^{}()`'\"\n]{0,200}\})|(?P<opening>\$\(|`)"
PIECE = (
    rf"(?s){NESTED}|(?P<process>[<>]\()|(?P<array>=\([^()]{{0,2000}}\))|\\(?P<escaped>.)"
    r"|'(?P<text>[^']*)'?|\$'(?P<ansi>(?>(?:[^'\\]|\\.)*))'?|(?P<quote>\")"
    r"|(?P<plain>[^ \t\r\n;&|()<>'\"`$\\=]+|[$\\=])"
)
QUOTED_PIECE = rf"{NESTED}|\\(?P<escaped>[\\\"$`\n])|(?P<quote>\")|(?P<plain>[^\"`$\\]+|[$\\])"

Words = list[str]


def split(line: str) -> list[Words]:
    """Each command before those inside it, without its variables and redirections."""
    reader = _Reader(line)
    reader.commands("", 0)
    return [words for words in reader.found if words and words[0] not in NO_COMMANDS]


class _Reader:
    def __init__(self, line: str) -> None:
        self.line, self.at = line, 0
        self.found: list[Words] = []
        self.heredocs: list[str] = []  # The last line of each whose body is still to come.
        self.mark, self.piece, self.quoted_piece = (
            re.compile(pattern).match for pattern in (MARK, PIECE, QUOTED_PIECE)
        )

    def commands(self, closing: str, depth: int) -> None:
        self.found.append(words := Words())
        awaited, brackets = "", 0
        while self.at < len(self.line) and depth <= MAX_DEPTH:
            if self.line[self.at] == closing and (closing == "`" or not brackets):
                self.at += 1
                return
            if not (mark := self.mark(self.line, self.at)):
                self._take_word(words, awaited, closing, depth)
                awaited = ""
                continue
            self.at = mark.end()
            if mark.lastgroup in ("heredoc", "redirect"):
                awaited = mark.lastgroup
            elif mark.lastgroup != "space":
                if mark["function"]:
                    words.clear()
                elif mark[0] == "\n":
                    self._skip_heredocs()
                elif mark[0] == ";;":
                    self._skip_case_pattern()
                brackets = max(0, brackets + (mark[0] == "(") - (mark[0] == ")"))
                self.found.append(words := [])
                awaited = ""
        self.at = len(self.line)

    def _take_word(self, words: Words, awaited: str, closing: str, depth: int) -> None:
        start, word = self.at, self._word(closing, depth)
        said = self.line[start : self.at]
        if awaited == "heredoc":
            self.heredocs.append(word)
        elif not awaited and (words or not (said in KEYWORDS or re.match(r"\w+\+?=", said))):
            words.append(word)
            if (words[0], len(words)) == ("case", 3):
                self._skip_case_pattern()
            if (words[0], len(words)) in (("case", 3), ("function", 2)):
                words.clear()

    def _word(self, closing: str, depth: int) -> str:
        parts, is_quoted = [], False
        while piece := (self.quoted_piece if is_quoted else self.piece)(self.line, self.at):
            if piece[0] == closing and not is_quoted:
                break
            self.at, kind = piece.end(), piece.lastgroup or ""
            if kind == "quote":
                is_quoted = not is_quoted
            elif kind in ("opening", "process"):
                self.commands("`" if piece[0] == "`" else ")", depth + 1)
                parts.append(self.line[piece.start() : self.at])
            elif piece[0] != "\\\n":
                parts.append(piece[kind])
        return "".join(parts)

    def _skip_case_pattern(self) -> None:
        if pattern := re.compile(CASE_PATTERN).match(self.line, self.at):
            self.at = pattern.end()

    def _skip_heredocs(self) -> None:
        for last in self.heredocs:
            while self.at < len(self.line):
                end = self.line.find("\n", self.at) + 1 or len(self.line)
                row, self.at = self.line[self.at : end], end
                if row.strip() == last:
                    break
        self.heredocs.clear()
