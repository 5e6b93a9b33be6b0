"""Make users' text safe to show in a chat message, an email or the log."""

import re
from collections.abc import Iterable

_EMAIL_ADDRESS = r"(?<![\w@/])[^\W_][\w.+-]*@(?!here|channel|everyone|all|room)[\w-]+(?:\.[\w-]+)+"
# What chat services and mail programs take for a mention, markup, a link or an encoded header.
_MARKUP = (
    r"[<>@*~`|\[\]\\]|(?<![^\W_])_|_(?![^\W_])|[#&](?=[#\w])|:(?=[^\s\d])|=(?=\?)"
    r"|(?<=\w)\.(?=[^\W\d]|\d+\.\d)"
)
# What may follow a trusted address: a plain path, and then the end of the word.
_PLAIN_PATH = r"(?:/[a-z0-9/-]*)?(?=[.,:;)]?(?:\s|$))"
_TO_FULL_WIDTH = 0xFEE0


def defuse(text: str, trusted_urls: Iterable[str] = ()) -> str:
    """Return the text on one line, with look-alikes for the characters of markup and links.

    Look-alikes work everywhere, while each service has its own way to escape. Links below the
    ``trusted_urls`` stay as they are. So do email addresses, which are many annotators' only name.
    """

    def look_alike(match: re.Match[str]) -> str:
        if match["kept"]:
            return match[0]
        # A full-width stop still separates the parts of a host's name.
        return "\N{MIDDLE DOT}" if match[0] == "." else chr(ord(match[0]) + _TO_FULL_WIDTH)

    links = [re.escape(url.rstrip("/")) + _PLAIN_PATH for url in trusted_urls]
    kept = "|".join([*links, _EMAIL_ADDRESS])
    return re.sub(f"(?P<kept>{kept})|{_MARKUP}", look_alike, one_line(text), flags=re.IGNORECASE)


def one_line(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)
