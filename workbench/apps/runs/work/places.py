"""Where each case id was first seen, kept on disk so that a worker's memory stays flat."""

import sqlite3


class PlacesOnDisk:
    def __init__(self) -> None:
        # With no name, SQLite keeps a small cache and spills to a file that nothing else can see.
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.execute(
            "CREATE TABLE places (id BLOB PRIMARY KEY, file INT, line INT) WITHOUT ROWID"
        )
        self._files: dict[str, int] = {}
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def setdefault(self, case_id: str, place: tuple[str, int], /) -> tuple[str, int]:
        key = case_id.encode(errors="surrogatepass")
        row = key, self._files.setdefault(place[0], len(self._files)), place[1]
        if self._database.execute("INSERT OR IGNORE INTO places VALUES (?, ?, ?)", row).rowcount:
            self._count += 1
            return place
        found = self._database.execute("SELECT file, line FROM places WHERE id = ?", [key])
        file, line = found.fetchone()
        return list(self._files)[file], line

    def close(self) -> None:
        self._database.close()
