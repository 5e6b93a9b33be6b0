"""A project's ``--gold`` file. A listener asks for it at every check, so reading it is cached."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from ls_misc.collect.gold import Gold
from ls_misc.errors import InputError
from ls_misc.questions.base import Question
from ls_misc.settings import FileOptions, Job, Rules
from ls_misc.studio.client import Project


@dataclass(frozen=True)
class GoldFile:
    """One version of the file, with the options and the config that say how to read it."""

    rules: Rules
    match_on: str | None
    label_config: str
    modified_ns: int
    size: int

    @classmethod
    def of(cls, job: Job, project: Project) -> GoldFile:
        try:
            status = Path(str(job.rules.gold)).stat()
        except OSError as error:
            raise InputError(
                f"Cannot read --gold {job.rules.gold}: {error.strerror}.", option="--gold"
            ) from None
        return cls(
            job.rules, job.match_on, project.label_config, status.st_mtime_ns, status.st_size
        )

    def read(self, questions: Sequence[Question]) -> Gold:
        """Return the file's answers to these questions."""
        cache, names = _cache_for(self), tuple(question.name for question in questions)
        if names not in cache:
            from ls_misc.files.gold import read_gold  # Slow to import.

            options = FileOptions(match_on=self.match_on)
            cache[names] = read_gold(str(self.rules.gold), questions, options)
        return cache[names]


@lru_cache(maxsize=32)
def _cache_for(file: GoldFile) -> dict[tuple[str, ...], Gold]:
    """Return what was read from this version of a file, by the names of the questions."""
    return {}
