"""The file in the state folder that lists a project's honeypots, and says how to undo them."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from ls_misc.errors import InputError
from ls_misc.records import Json
from ls_misc.state.folder import write_privately
from ls_misc.studio.client import Project

FORMAT = 2


@dataclass(frozen=True)
class HoneypotNote:
    """What a project was like before its honeypots.

    Attributes
    ----------
    overlaps
        The overlap that each honeypot would have as an ordinary task, by task id.
    settings
        The earlier value of each setting that we changed, by the server's name for it.
    is_complete
        False if honeypots were found that no note listed. Their overlaps are then guesses, and
        the earlier settings may be unknown.
    is_temporary
        Whether the note only carries another folder's honeypots through a change of overlap.
    """

    overlaps: Mapping[int, int] = field(default_factory=dict)
    settings: Json = field(default_factory=dict)
    is_complete: bool = True
    is_temporary: bool = False

    @classmethod
    def load(cls, path: Path, project: Project) -> HoneypotNote | None:
        """Return the note, or ``None`` if there is no file. Raises ``InputError`` if damaged."""
        if not os.path.exists(path):  # noqa: PTH110  Path.exists raises in a closed folder.
            return None
        try:
            raw = json.loads(path.read_bytes())
            version = raw.pop("format", 1)
            if version > FORMAT:
                raise InputError(f"{path} is from a newer ls-misc. Upgrade this one.")
            overlaps = {int(task): int(overlap) for task, overlap in raw.pop("overlaps").items()}
            note = cls(overlaps, {**raw.pop("settings")}, **raw)
        except OSError as error:
            raise InputError(
                f"Cannot read the list of honeypots in {path}: {error.strerror}. Run this as the "
                "user who made them."
            ) from None
        except (ValueError, TypeError, KeyError, AttributeError, OverflowError):
            raise InputError(
                f"The list of honeypots in {path} is damaged. Restore it from a backup. Or delete "
                f"it, and run `ls-misc setup --project {project.id}` with --honeypots or "
                "--no-honeypots: the settings from before the honeypots are then lost."
            ) from None
        return note if version == FORMAT else note._migrated(project)

    def _migrated(self, project: Project) -> HoneypotNote:
        """Convert format 1, whose overlaps only tell which tasks were outside the share."""
        overlaps = {
            task: 1 if overlap == 1 and project.overlap_share < 100 else project.overlap
            for task, overlap in self.overlaps.items()
        }
        return replace(self, overlaps=overlaps)

    def save(self, path: Path) -> None:
        """Replace the file, or delete it if there is nothing to undo."""
        try:
            if self.overlaps or self.settings:
                write_privately(path, json.dumps({"format": FORMAT, **asdict(self)}))
            elif os.path.exists(path):  # noqa: PTH110
                path.unlink()
        except OSError as error:
            raise InputError(
                f"Cannot note the honeypots in {path.parent}: {error.strerror}. Make that folder "
                "writable, and run this again."
            ) from None
