"""The index of conversations. A source is a session.

Its stamp is how much of its archive is committed, its project, and that file's own stamp.
"""

import zlib
from pathlib import Path

from second_brain import files
from second_brain.records import Record
from second_brain.search import chunks, writer
from second_brain.search.index import Index
from second_brain.search.indexes.base import Indexed, file_stamp
from second_brain.store.conversations import archive, sessions
from second_brain.text import parse_timestamp


class Conversations(Indexed):
    name = "conversations"

    def sources(self) -> dict[str, str]:
        archive.adopt_strays(self.db, self.settings.home)
        stamps = {session.id: self._stamp(session) for session in sessions.archived(self.db)}
        return {source: stamp for source, stamp in stamps.items() if stamp}

    def stamp(self, source: str) -> str:
        return self._stamp(sessions.get(self.db, source))

    def _stamp(self, session: sessions.Session) -> str:
        # A person may delete an archive by hand, and then it must not be found.
        stamp = file_stamp(archive.path_of(self.settings.home, session))
        if not (stamp and session.archived_to):
            return ""
        return f"{session.archived_to} {session.project} {stamp}"

    def load(self, index: Index, source: str, stamp: str) -> None:
        """An archive that has only grown is read from where it was left."""
        session = sessions.get(self.db, source)
        path, end = archive.path_of(self.settings.home, session), int(stamp.split()[0])
        record = Record("", id=session.id, kind="conversation", project=session.project)
        start, checksum = map(int, (index.get(f"read {source}") or "0 0").split())
        query = "SELECT document FROM documents WHERE source = ? AND project = ?"
        known = index.db.execute(query, [source, session.project]).fetchone()
        if not known or not 0 < start <= end or _checksum(path, start) != checksum:
            writer.remove(index, source)
            known, start = [writer.add_document(index, source, record, "")], 0
        index.set(f"read {source}", f"{end} {_checksum(path, end)}")
        pieces = (
            writer.Piece(
                "", text, parse_timestamp(turn.time) or session.seen, turn.id, turn.speaker
            )
            for turn, _ in archive.turns(path, start, end)
            for text in chunks.passages(turn.text)
        )
        writer.extend(index, known[0], record, pieces)
        writer.set_stamp(index, source, stamp)


def _checksum(path: Path, end: int) -> int:
    return zlib.crc32((files.read(path) or b"")[:end])
