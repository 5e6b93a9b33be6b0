"""Replacements for names in an anonymous report, such as "Annotator KTRB"."""

import hmac
import logging

logger = logging.getLogger("ls_misc.report")

# Consonants spell no word, and nobody's name.
_LETTERS = "BCDFGHJKLMNPRSTVWXZ"
_SHORT, _LONG = 4, 7


class StandIns:
    """Makes stand-ins by a keyed hash, and remembers ``who_is_who``.

    A stand-in is the same in every report that is made with the same ``key``. Nobody without the
    key can work it out from an id or a name.
    """

    def __init__(self, key: str) -> None:
        self._key = key.encode()
        self._owners: dict[str, str] = {}
        self.who_is_who: dict[str, str] = {}

    def code(self, text: str) -> str:
        """Return the letters that stand for a text."""
        digest = hmac.digest(self._key, ascii(text).encode(), "sha256")
        return "".join(_LETTERS[byte % len(_LETTERS)] for byte in digest[:_LONG])

    def name(self, noun: str, owner: str, real_name: str) -> str:
        """Return a short stand-in that has no other owner. The first time, log whose it is."""
        code = self.code(f"{noun} {owner}")
        stand_in = f"{noun} {code[:_SHORT]}"
        if self._owners.setdefault(stand_in, owner) != owner:
            stand_in = f"{noun} {code}"
        if stand_in not in self.who_is_who:
            self.who_is_who[stand_in] = real_name
            logger.info("%s is %s", stand_in, real_name)
        return stand_in
