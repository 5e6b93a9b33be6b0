"""Which annotations are a reviewer's decision, and how much of the task each one decides."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, partial

from ls_misc.collect.matching import login_of
from ls_misc.collect.scope import is_named
from ls_misc.questions.base import Question
from ls_misc.records import Json, signature
from ls_misc.records.items import is_answer, is_called_a_note, is_region, is_text
from ls_misc.records.project_record import ProjectRecord
from ls_misc.records.review_notes import Review, reviews_in
from ls_misc.records.tasks import Annotation, AnnotatorId, Task, TaskId
from ls_misc.settings import Rules
from ls_misc.wording import listing, plural

# Filled in by starting from our prediction, which says something even where it has no item.
_EVERYTHING = "*"
# Nobody corrects two annotations within this many seconds.
_BY_SCRIPT = 2.0


class Reviewers:
    """Finds the reviews among a task's annotations.

    A reviewer is a user whom the rules name, or the record of the annotation's project, or a
    review note of that task. ``records`` are by project, with 0 for the tasks' own.

    Attributes
    ----------
    unverified
        The reviewers whom the rules name, and who are not known to be users of the server.
    from_empty
        The annotations that the records know to have begun as an empty prediction of ours.
    """

    def __init__(self, rules: Rules, records: Mapping[int, ProjectRecord]) -> None:
        self._rules = rules
        self._recorded: dict[int, Review] = {}
        self.from_empty: dict[int, str] = {}
        # The tasks' own project comes last, and so has the last word.
        for project in sorted(records, reverse=True):
            self._recorded.update(records[project].reviews)
            self.from_empty.update(records[project].from_empty)
        users = {project: set(map(str, record.reviewers)) for project, record in records.items()}
        self.unverified = [name for name in rules.reviewers if name not in users.get(0, ())]
        self._by_project = {} if rules.forget_reviews else users
        self._is_anyone_named = bool(rules.reviewers or any(self._by_project.values()))
        self._is_named = cache(lambda user: any(is_named(user, name) for name in rules.reviewers))

    def reviews(self, task: Task) -> Mapping[int, Review]:
        """The task's reviews, by the position of their annotation."""
        earlier = {r.annotation: r for p in task.predictions if p.mark for r in reviews_in(p.mark)}
        if recorded := self._recorded:
            earlier = {a.id: recorded[a.id] for a in task.annotations if a.id in recorded} | earlier
        if not (earlier or self._is_anyone_named or any(a.verdict for a in task.annotations)):
            return {}
        marked = (earlier[a.id] for a in task.annotations if a.id in earlier)
        standing = {r.annotation: r for r in marked if r.decides and not self._rules.forget_reviews}
        logins = {login_of(review.reviewer) for review in standing.values()}

        def is_reviewer_in(project: int, user: AnnotatorId) -> bool:
            if self._is_named(user):
                return True
            recorded = self._by_project.get(project, ()) if project else ()
            if not (logins or recorded):
                return False
            return login_of(user) in logins or login_of(user) in recorded

        found = {}
        for at, one in enumerate(task.annotations):
            last, is_reviewer = earlier.get(one.id), partial(is_reviewer_in, one.project)
            if (user := _decided_by(one, task, is_reviewer, last, one.id in standing)) is not None:
                filled = sorted(
                    _filled(one, task, user, self.from_empty).union(last.filled if last else ())
                )
                # The mark keeps what the reviewer said, so that another's change goes on showing.
                by_another = one.editor is not None and not is_reviewer(one.editor)
                said = last.digest if last and last.decides and by_another else _digest(one)
                found[at] = Review(one.id, user, said, True, filled, one.project)
            elif one.editor is not None and (
                is_reviewer(one.editor) or (last and not last.decides)
            ):
                filled = sorted(_controls(one.result))
                found[at] = Review(one.id, one.editor, _digest(one), False, filled, one.project)
        return found


def overwritten(tasks: Iterable[Task], reviews: Mapping[TaskId, Sequence[Review]]) -> list[str]:
    """A warning, if somebody else has changed the answers of a review."""
    changed = [
        task.id
        for task in (tasks if reviews else ())
        for review in reviews.get(task.id, ())
        for one in task.annotations
        if one.id == review.annotation and one.editor and review.digest != _digest(one)
    ]
    warning = (
        f"Somebody who is not a reviewer has changed the review of {plural(len(changed), 'task')}, "
        f"and the new answers count: {listing(changed)}. Have the reviewer update or delete it."
    )
    return [warning] if changed else []


def has_cleared(review: Review, question: Question, index: int | None) -> bool:
    """Whether a question that the review leaves empty was emptied, and not merely passed over."""
    return _EVERYTHING in review.filled or _control(question.controls[0], index) in review.filled


def _decided_by(
    one: Annotation,
    task: Task,
    is_reviewer: Callable[[AnnotatorId], bool],
    last: Review | None,
    stands: bool,
) -> AnnotatorId | None:
    if one.cancelled or one.verdict == "rejected" or one.annotator is None:
        return None
    if one.verdict == "fixed_and_accepted":
        return one.editor or one.annotator
    if one.editor is not None and is_reviewer(one.editor) and _was_corrected(one, task, last):
        return one.editor
    if is_reviewer(one.annotator):
        return one.annotator
    # A colleague who changes a corrected annotation again has made it their own vote.
    if last and stands and (one.editor is not None or last.digest == _digest(one)):
        return last.reviewer
    return None


def _was_corrected(one: Annotation, task: Task, last: Review | None) -> bool:
    """Label Studio names whoever saved an annotation last, even if they changed only its flag."""
    if last:
        return last.decides or last.digest != _digest(one)
    if one.former:
        return _said(json.loads(one.former)) != _digest(one)
    others = [a for a in task.annotations if a is not one and a.project == one.project]
    # Setting the flag takes it off the others. Several flags are an import's.
    was_flagged = one.ground_truth and not any(other.ground_truth for other in others)
    by_script = any(
        other.editor == one.editor and abs(other.updated_at - one.updated_at) < _BY_SCRIPT
        for other in others
    )
    return not (was_flagged or by_script or one.verdict == "accepted")


def _filled(
    one: Annotation, task: Task, reviewer: AnnotatorId, from_empty: Mapping[int, str]
) -> set[str]:
    found = _controls(one.result) | _controls(json.loads(one.former or "[]"))
    if reviewer != one.annotator:
        return found
    if one.parent_annotation is not None:
        parents = (a for a in task.annotations if a.id == one.parent_annotation)
        return found.union(*(_controls(parent.result) for parent in parents))
    others = [a.result for a in task.annotations if a is not one and not a.cancelled]
    most_drew = 2 * sum(any(map(is_region, result)) for result in others) > len(others)
    if one.signed and not one.had_regions and most_drew:
        # That prediction left the regions aside, as under --question. The reviewer never saw them.
        return found | _controls([item for result in others for item in result if is_answer(item)])
    return {_EVERYTHING} if task.is_from_ours(one) or one.id in from_empty else found


def _digest(annotation: Annotation) -> str:
    return _said(annotation.result)


def _said(result: Sequence[Json]) -> str:
    """To leave a note on a colleague's answers is not to correct them."""
    answers = [i for i in result if not (is_text(i) and is_called_a_note(i.get("from_name")))]
    return signature.digest(answers or result)


def _controls(result: Sequence[Json]) -> set[str]:
    return {_control(item.get("from_name"), item.get("item_index")) for item in result}


def _control(name: object, index: object) -> str:
    """Relations belong to no control."""
    return f"{name or ''}" if index is None else f"{name or ''}[{index}]"
