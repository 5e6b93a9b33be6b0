"""What we keep on the server about a project, apart from our predictions.

The record is stored on users' servers: any change to its JSON needs a new ``VERSION``.
"""

from __future__ import annotations

from collections.abc import Mapping, Set
from dataclasses import dataclass, field

from ls_misc.records import Json
from ls_misc.records.review_notes import Review, parse_reviews

VERSION = 1


@dataclass(frozen=True)
class ProjectRecord:
    """What a run on any machine must know, and no prediction of ours tells.

    Attributes
    ----------
    reviewers
        The ids of the users whose annotations are reviews.
    reviews
        The review notes of the tasks that have no prediction of ours, by annotation id.
    from_empty
        The ids of the annotations that began as an empty prediction of ours, which has been
        rewritten or removed since. Each has the questions that the prediction omitted.
    """

    reviewers: Set[int] = frozenset()
    reviews: Mapping[int, Review] = field(default_factory=dict)
    from_empty: Mapping[int, str] = field(default_factory=dict)

    def to_json(self) -> Json:
        return {
            "version": VERSION,
            "reviewers": sorted(self.reviewers),
            "reviews": [self.reviews[key]._asdict() for key in sorted(self.reviews)],
            "from_empty": {str(key): self.from_empty[key] for key in sorted(self.from_empty)},
        }

    @classmethod
    def from_json(cls, raw: object) -> ProjectRecord | None:
        """Return the record, or ``None`` if it is damaged or of another version."""
        match raw:
            case {
                "version": version,
                "reviewers": list(reviewers),
                "reviews": list(reviews),
                "from_empty": dict(from_empty),
            } if (
                version == VERSION
                and all(isinstance(user, int) for user in reviewers)
                and all(map(str.isdecimal, from_empty))
            ):
                return cls(
                    frozenset(reviewers),
                    {review.annotation: review for review in parse_reviews(reviews)},
                    {int(key): str(omitted) for key, omitted in from_empty.items()},
                )
        return None
