"""The index of conversations. A source is a session, and its stamp the length of its archive."""

from second_brain.capture import archive
from second_brain.indexes.base import Indexed
from second_brain.records import Record
from second_brain.search import chunks, writer
from second_brain.search.index import Index
from second_brain.store import sessions
from second_brain.text import moment


class Conversations(Indexed):
    name = "conversations"

    def sources(self) -> dict[str, str]:
        return {session.id: self._stamp(session) for session in sessions.archived(self.db)}

    def stamp(self, source: str) -> str:
        return self._stamp(sessions.get(self.db, source))

    def _stamp(self, session: sessions.Session) -> str:
        # A person may delete an archive by hand, and then it must not be found.
        is_there = archive.path_of(self.settings.home, session).is_file()
        return str(session.archived_to) if is_there and session.archived_to else ""

    def load(self, index: Index, source: str, stamp: str) -> None:
        """An archive only grows, so it is read from where it was left."""
        session = sessions.get(self.db, source)
        record = Record("", id=session.id, kind="conversation", project=session.project)
        start = int(index.stamps([source]).get(source, 0))
        known = index.db.execute(
            "SELECT document FROM documents WHERE source = ?", [source]
        ).fetchone()
        if not known or start > int(stamp):
            writer.remove(index, source)
            known, start = [writer.add_document(index, source, record, "")], 0
        pieces = (
            writer.Piece("", text, moment(turn.time) or session.seen, turn.id, turn.speaker)
            for turn, _ in archive.turns(
                archive.path_of(self.settings.home, session), start, int(stamp)
            )
            for text in chunks.passages(turn.text)
        )
        writer.extend(index, known[0], record, pieces)
        writer.set_stamp(index, source, stamp)
