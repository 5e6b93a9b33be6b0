"""Which annotations are a reviewer's decision, and how much of the task each one decides."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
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

# In ``Review.filled``, this stands for all that our prediction covered, with an item or without.
# The prediction's omissions follow it.
_OUR_PREDICTION = "*"
# Nobody corrects two annotations within this many seconds, but a script does.
_SCRIPT_SECONDS = 2.0


class Reviewers:
    """Finds the reviews among a task's annotations.

    A reviewer is a user who is named by the rules, by the record of the annotation's project, or
    by the task's review note. ``records`` are by project id, with 0 for the tasks' own project.

    Attributes
    ----------
    unverified
        The reviewers whom the rules name, and who are not known to be users of the server.
    from_empty
        The annotations that the records know to have begun as an empty prediction of ours.
    """

    def __init__(self, rules: Rules, records: Mapping[int, ProjectRecord]) -> None:
        self._forget = rules.forget_reviews
        self._is_named = cache(lambda user: any(is_named(user, name) for name in rules.reviewers))
        self._recorded: dict[int, Review] = {}
        self.from_empty: dict[int, str] = {}
        # The tasks' own project comes last, so that its notes replace the other projects'.
        for project in sorted(records, reverse=True):
            self._recorded.update(records[project].reviews)
            self.from_empty.update(records[project].from_empty)
        logins = {project: set(map(str, record.reviewers)) for project, record in records.items()}
        self.unverified = [name for name in rules.reviewers if name not in logins.get(0, ())]
        self._logins_by_project = {} if self._forget else logins
        self._has_reviewers = bool(rules.reviewers or any(self._logins_by_project.values()))

    def reviews(self, task: Task) -> Mapping[int, Review]:
        """Return the task's reviews, by the position of their annotation."""
        noted = self._noted(task)
        if not (noted or self._has_reviewers or any(a.verdict for a in task.annotations)):
            return {}
        in_force = {key for key, review in noted.items() if review.decides and not self._forget}
        noted_logins = {login_of(noted[key].reviewer) for key in in_force}
        found = {}
        for at, annotation in enumerate(task.annotations):
            key, editor, project = annotation.id, annotation.editor, annotation.project
            last, is_reviewer = noted.get(key), partial(self._is_reviewer, noted_logins, project)
            reviewer = _decided_by(annotation, task, is_reviewer, last, key in in_force)
            if reviewer is not None:
                filled = sorted(self._filled(annotation, task, reviewer, last))
                # Keep the digest of the reviewer's answers, so that a colleague's change shows.
                if last and last.decides and editor is not None and not is_reviewer(editor):
                    digest = last.digest
                else:
                    digest = _digest(annotation.result)
                found[at] = Review(key, reviewer, digest, True, filled, project)
            elif editor is not None and (is_reviewer(editor) or (last and not last.decides)):
                filled = sorted(_controls(annotation.result))
                found[at] = Review(key, editor, _digest(annotation.result), False, filled, project)
        return found

    def _noted(self, task: Task) -> dict[int, Review]:
        """Return what earlier runs noted of the task's annotations, by annotation id."""
        notes = [p.review_note for p in task.predictions if p.review_note]
        if not (notes or self._recorded):
            return {}
        on_task = {review.annotation: review for note in notes for review in reviews_in(note)}
        found = (on_task.get(a.id) or self._recorded.get(a.id) for a in task.annotations)
        return {review.annotation: review for review in found if review}

    def _is_reviewer(self, noted_logins: Set[str], project: int, user: AnnotatorId) -> bool:
        if self._is_named(user):
            return True
        # The rules already name the reviewers of the tasks' own project.
        recorded = self._logins_by_project.get(project, ()) if project else ()
        if not (noted_logins or recorded):
            return False
        return login_of(user) in noted_logins or login_of(user) in recorded

    def _filled(
        self, annotation: Annotation, task: Task, reviewer: AnnotatorId, last: Review | None
    ) -> set[str]:
        """Return the controls that the reviewer has had filled in, now or earlier."""
        earlier = set(last.filled if last else ())
        filled = _controls(annotation.result) | _controls(json.loads(annotation.former or "[]"))
        filled |= earlier
        if reviewer != annotation.annotator:
            return filled
        if annotation.parent_annotation is not None:
            parents = (a for a in task.annotations if a.id == annotation.parent_annotation)
            return filled.union(*(_controls(parent.result) for parent in parents))
        if _OUR_PREDICTION in earlier:
            return earlier
        omitted = self._omitted(annotation, task)
        # The prediction may have been rewritten since, so the omissions in the note hold.
        if omitted is None or any(entry.startswith(_OUR_PREDICTION) for entry in earlier):
            return filled
        if omitted:
            return filled | {_OUR_PREDICTION + omitted}
        others = [a.result for a in task.annotations if a is not annotation and not a.cancelled]
        most_drew = 2 * sum(any(map(is_region, result)) for result in others) > len(others)
        if annotation.signed and not annotation.had_regions and most_drew:
            # Predictions up to release 0.2.0 do not list omissions. This one omitted the regions.
            return filled | _controls([i for result in others for i in result if is_answer(i)])
        return earlier | {_OUR_PREDICTION}

    def _omitted(self, annotation: Annotation, task: Task) -> str | None:
        """Return the omissions of our prediction that the annotation began as, if it did."""
        if annotation.signed:
            return annotation.omitted
        if annotation.id in self.from_empty:
            return self.from_empty[annotation.id]
        parents = (p for p in task.predictions if p.id == annotation.parent_prediction)
        return next((parent.omitted for parent in parents), None)


def overwritten(tasks: Iterable[Task], reviews: Mapping[TaskId, Sequence[Review]]) -> list[str]:
    """Return a warning, if somebody who is no reviewer has changed the answers of a review."""
    if not reviews:
        return []
    changed = [
        task.id
        for task in tasks
        for review in reviews.get(task.id, ())
        for one in task.annotations
        if one.id == review.annotation and one.editor and review.digest != _digest(one.result)
    ]
    warning = (
        f"Somebody who is not a reviewer has changed the review of {plural(len(changed), 'task')}, "
        f"and the new answers count: {listing(changed)}. Have the reviewer update or delete it."
    )
    return [warning] if changed else []


def has_cleared(review: Review, question: Question, index: int | None) -> bool:
    """Whether a question that the review leaves empty was emptied, and not merely passed over."""
    return _control(question.controls[0], index) in review.filled or any(
        entry.startswith(_OUR_PREDICTION) and not signature.is_omitted(question.name, entry)
        for entry in review.filled
    )


def _decided_by(
    annotation: Annotation,
    task: Task,
    is_reviewer: Callable[[AnnotatorId], bool],
    last: Review | None,
    is_in_force: bool,
) -> AnnotatorId | None:
    """Return the reviewer whose decision the annotation is, or ``None`` if it is no review.

    ``last`` is an earlier run's note of it, and ``is_in_force`` says that the noted review holds.
    """
    author, editor = annotation.annotator, annotation.editor
    if annotation.cancelled or annotation.verdict == "rejected" or author is None:
        return None
    if annotation.verdict == "fixed_and_accepted":
        return editor or author
    if editor is not None and is_reviewer(editor) and _was_corrected(annotation, task, last):
        return editor
    if is_reviewer(author):
        return author
    # An author who changes a corrected annotation again has made it their own vote.
    if last and is_in_force and (editor is not None or last.digest == _digest(annotation.result)):
        return last.reviewer
    return None


def _was_corrected(annotation: Annotation, task: Task, last: Review | None) -> bool:
    """Whether the annotation's editor changed its answers.

    Label Studio names whoever saved an annotation last, even if they changed only its flag.
    """
    if last:
        return last.decides or last.digest != _digest(annotation.result)
    if annotation.former:
        return _digest(json.loads(annotation.former)) != _digest(annotation.result)
    others = [
        a for a in task.annotations if a is not annotation and a.project == annotation.project
    ]
    # Setting the flag takes it off the others. Several flags are an import's.
    was_flagged = annotation.ground_truth and not any(other.ground_truth for other in others)
    by_script = any(
        other.editor == annotation.editor
        and abs(other.updated_at - annotation.updated_at) < _SCRIPT_SECONDS
        for other in others
    )
    return not (was_flagged or by_script or annotation.verdict == "accepted")


def _digest(result: Sequence[Json]) -> str:
    """Hash the answers without comments, since to comment on an answer is not to correct it."""
    answers = [i for i in result if not (is_text(i) and is_called_a_note(i.get("from_name")))]
    return signature.digest(answers or result)


def _controls(result: Sequence[Json]) -> set[str]:
    return {_control(item.get("from_name"), item.get("item_index")) for item in result}


def _control(name: object, index: object) -> str:
    """Return a control's entry in ``Review.filled``. Relations have no control, and so no name."""
    return f"{name or ''}" if index is None else f"{name or ''}[{index}]"
