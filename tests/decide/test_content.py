"""The tasks' own content checks the votes by as much as it has earned, and does no harm."""

import json
import pickle

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import ls_misc
from benchmarks.common.simulate_texts import simulate_texts, votes_on
from ls_misc.decide.same_content import similar_tasks
from ls_misc.errors import InputError
from tests.live import run

pytestmark = pytest.mark.filterwarnings("ignore:No task has two votes", "ignore:Every vote is by")

TEXTS, TRUTH = simulate_texts(600)
LONE = votes_on(TRUTH, accuracy=[0.97, 0.9, 0.75])
GIVEN = {task: label for task, _, label in LONE}
WRONG = {task for task, label in GIVEN.items() if label != TRUTH[task]}


def errors(result, truth=TRUTH):
    return sum(label != truth[task] for task, label in result.labels.items())


def least_certain(result, n):
    return set(sorted(result.tasks, key=lambda task: result.tasks[task].confidence)[:n])


@pytest.fixture(scope="module")
def checked():
    return ls_misc.aggregate(LONE, texts=TEXTS)


def test_wrong_lone_labels_are_the_least_certain_and_none_is_changed(checked):
    assert checked.labels == GIVEN
    assert len(least_certain(checked, len(WRONG)) & WRONG) > 0.75 * len(WRONG)
    suspects = {task: one.suggested for task, one in checked.tasks.items() if one.suggested}
    assert sum(TRUTH[task] == label for task, label in suspects.items()) > 0.8 * len(suspects)
    assert {(one.votes, one.status) for one in checked.tasks.values()} == {(1, "single-vote")}
    assert checked.summary.content[0].suspects == len(suspects) > len(WRONG) / 2


def test_the_number_of_errors_is_estimated_without_overlap(checked):
    assert checked.summary.expected_wrong.wrong_answers == pytest.approx(len(WRONG), rel=0.4)
    assert checked.summary.expected_wrong.wrong_answers_low == 0  # The texts may only be vague.
    assert not checked.summary.warnings


def test_each_annotators_accuracy_is_estimated_without_overlap(checked):
    ((_, outcome),) = checked._run.decision
    who = outcome.poll.annotators.codes
    accuracy = np.bincount(who, outcome.content_check.vote_confidence) / np.bincount(who)
    np.testing.assert_allclose(accuracy, [0.97, 0.9, 0.75], atol=0.08)


def test_similar_tasks_have_the_suggested_label(checked):
    decision = checked._run.decision
    ((question, outcome),) = decision
    suggested = outcome.content_check.suggested
    found = similar_tasks(outcome, decision.polls.content[question.name], suggested)
    assert found.keys() == suggested.keys()
    assert all([GIVEN[t] for t in tasks] == [suggested[i]] * 3 for i, tasks in found.items())


def test_correct_replaces_labels_under_a_status_of_its_own():
    result = ls_misc.aggregate(LONE, texts=TEXTS, content="correct")
    assert errors(result) < 0.6 * len(WRONG)
    corrected = {task for task, one in result.tasks.items() if one.status == "corrected"}
    assert corrected == {task for task, label in result.labels.items() if label != GIVEN[task]}
    assert result.summary.content[0].corrected == len(corrected)


def test_content_breaks_ties_among_the_answers_that_people_gave():
    votes = votes_on(TRUTH, accuracy=[0.8] * 4, votes_per_task=2)
    result = ls_misc.aggregate(votes, texts=TEXTS)
    assert errors(result) < 0.6 * errors(ls_misc.aggregate(votes))
    assert set(result.labels.items()) <= {(task, label) for task, _, label in votes}


@pytest.mark.parametrize("votes_per_task", [1, 2])
@pytest.mark.parametrize("seed", range(3))
def test_shuffled_text_changes_nothing(votes_per_task, seed):
    votes = votes_on(TRUTH, accuracy=[0.8] * 4, votes_per_task=votes_per_task)
    shuffled = dict(enumerate(np.random.default_rng(seed).permutation(list(TEXTS.values()))))
    result = ls_misc.aggregate(votes, texts=shuffled, content="correct")
    assert result.tasks == ls_misc.aggregate(votes).tasks
    assert "not used, as it does not help to predict" in "".join(result.summary.lines())


def test_off_and_named_methods_leave_the_votes_alone():
    frame = pytest.importorskip("pandas").DataFrame(LONE, columns=["task", "annotator", "label"])
    frame["text"] = frame["task"].map(TEXTS)
    assert ls_misc.aggregate(frame).summary.content[0].worth
    assert ls_misc.aggregate(frame, content="off") == ls_misc.aggregate(LONE)
    assert ls_misc.aggregate(frame, "ds-em") == ls_misc.aggregate(LONE, "ds-em")
    assert ls_misc.aggregate(frame, "mv", content="check").summary.content[0].suspects


def test_the_order_of_the_input_does_not_matter_and_the_result_pickles(checked):
    result = ls_misc.aggregate(LONE[::-1], texts=dict(reversed(TEXTS.items())))
    assert pickle.loads(pickle.dumps(result)).tasks == checked.tasks


@pytest.mark.parametrize("seed", range(4))
def test_a_hundred_tasks_lose_nothing(seed):
    texts, truth = simulate_texts(100, seed=seed)
    votes = votes_on(truth, accuracy=[0.95] * 3, seed=seed)
    result = ls_misc.aggregate(votes, texts=texts, content="correct")
    assert errors(result, truth) <= errors(ls_misc.aggregate(votes), truth) + 1


@pytest.mark.parametrize("clarity", [0.1, 0.25])
def test_a_careful_team_loses_nothing_to_vague_texts(clarity):
    texts, truth = simulate_texts(1000, clarity=clarity)
    votes = votes_on(truth, accuracy=[0.98] * 3)
    result = ls_misc.aggregate(votes, texts=texts, content="correct")
    assert errors(result, truth) <= errors(ls_misc.aggregate(votes), truth) + 10


def test_a_rare_class_keeps_its_recall():
    texts, truth = simulate_texts(1500, shares=[0.5, 0.45, 0.05])
    votes = votes_on(truth, accuracy=[0.92] * 3)
    rare = {task for task, label in truth.items() if label == "c"}
    found = ls_misc.aggregate(votes, texts=texts, content="correct").labels
    given = {task: label for task, _, label in votes}
    recall, before = (np.mean([side[task] == "c" for task in rare]) for side in (found, given))
    assert recall > before - 0.1
    assert sum(found[t] != truth[t] for t in truth) < sum(given[t] != truth[t] for t in truth)


def test_batches_sorted_by_class_are_not_taken_for_biased_annotators():
    texts, truth = simulate_texts(900, clarity=0.15)
    votes = [(task, truth[task], label) for task, _, label in votes_on(truth, accuracy=[0.97])]
    result = ls_misc.aggregate(votes, texts=texts, content="correct")
    assert errors(result, truth) <= errors(ls_misc.aggregate(votes), truth) + 9


def test_copies_of_a_task_do_not_vouch_for_each_other():
    texts, _ = simulate_texts(100, clarity=0)
    labels = np.random.default_rng(0).choice(["a", "b"], 100)
    votes = [(task, "ann", labels[task % 100]) for task in range(500)]
    copies = {task: " " * (task // 100) + texts[task % 100].title() for task in range(500)}
    copies[0] = texts[0].upper()
    (effect,) = ls_misc.aggregate(votes, texts=copies).summary.content
    assert (effect.worth, effect.conflicts) == (0, [])


def test_the_same_content_with_different_labels_is_listed_even_among_few_tasks():
    texts = {1: "Refund me", 2: "refund  me ", 3: "Hello", 4: "hello", 5: "Bye"}
    votes = [(task, "ann", label) for task, label in zip(texts, "abccc", strict=True)]
    summary = ls_misc.aggregate(votes, texts=texts).summary
    assert summary.content[0].conflicts == [[1, 2]]
    assert "1 group of tasks, such as 1, 2" in "\n".join(summary.lines())


def test_a_script_without_spaces_and_an_embedding_serve_too():
    words = sorted({word for text in TEXTS.values() for word in text.split()})
    signs = {word: chr(0x4E00 + at) for at, word in enumerate(words)}
    rng = np.random.default_rng(0)
    for texts in (
        {task: "".join(map(signs.get, text.split())) + "\ud800" for task, text in TEXTS.items()},
        {t: list(rng.normal(size=9) + 3 * np.eye(9)[ord(y) % 9]) for t, y in TRUTH.items()},
    ):
        tasks = ls_misc.aggregate(LONE, texts=texts).tasks
        confidence = [tasks[task].confidence for task in GIVEN]
        assert roc_auc_score([task not in WRONG for task in GIVEN], confidence) > 0.9


def test_a_task_without_content_keeps_the_result_of_its_votes():
    found = ls_misc.aggregate(LONE, texts=TEXTS | {0: " ", 1: None, 2: [1.0, 2.0]}).tasks
    alone = ls_misc.aggregate(LONE).tasks
    assert [found[task] == alone[task] for task in range(4)] == [True, True, True, False]


def test_a_worse_model_does_not_outvote_lone_votes():
    model = [(task, "model", label) for task, _, label in votes_on(TRUTH, [0.8], seed=1)]
    careful = votes_on(TRUTH, accuracy=[0.93] * 3)
    second = [(task, "other", y) for task, _, y in votes_on(TRUTH, [0.93], seed=2) if task < 60]
    for votes in (careful, careful + second):
        result = ls_misc.aggregate(votes + model, with_models=["model"])
        assert result.summary.with_models[0].heard == ["model"]
        assert errors(result) <= errors(ls_misc.aggregate(votes))


def test_a_better_model_outvotes_lone_votes_once_overlap_shows_it():
    model = [(task, "model", label) for task, _, label in votes_on(TRUTH, [0.97], seed=1)]
    second = [(task, "other", y) for task, _, y in votes_on(TRUTH, [0.8], seed=2) if task < 300]
    votes = votes_on(TRUTH, accuracy=[0.8] * 3) + second
    result = ls_misc.aggregate(votes + model, with_models=["model"])
    assert sum(result.labels[task] != TRUTH[task] for task in range(300, 600)) < 30


ANSWERS = {
    "Rating": ("rating", "<Rating name='q' toName='text'/>", lambda y: "abc".index(y) + 1),
    "Choices": (
        "choices",
        "<Choices name='q' toName='text' choice='multiple'>{}</Choices>".format(
            "".join(f"<Choice value='{option}'/>" for option in "abcx")
        ),
        lambda y: [y, "x"] if y == "a" else [y],
    ),
    "Taxonomy": (
        "taxonomy",
        "<Taxonomy name='q' toName='text'><Choice value='top'>{}</Choice></Taxonomy>".format(
            "".join(f"<Choice value='{option}'/>" for option in "abc")
        ),
        lambda y: [["top", y]],
    ),
}


def export(folder, data, kind="Choices", shows="<Text name='text' value='$text'/>"):
    """Write an export of the lone votes and its config. ``data`` makes a task's data."""
    key, control, answer = ANSWERS[kind]
    item = {"from_name": "q", "to_name": "text", "type": key}
    tasks = [
        {
            "id": task,
            "data": data(task),
            "annotations": [
                {
                    "id": task,
                    "completed_by": who + 1,
                    "result": [{**item, "value": {key: answer(y)}}],
                }
            ],
        }
        for task, who, y in LONE
    ]
    (folder / "export.json").write_text(json.dumps(tasks))
    (folder / "config.xml").write_text(f"<View>{shows}{control}</View>")
    return folder / "export.json", folder / "config.xml"


@pytest.mark.parametrize("kind", ANSWERS)
def test_every_kind_of_class_is_checked_and_corrected(tmp_path, kind):
    path, config = export(tmp_path, lambda task: {"text": TEXTS[task]}, kind)
    off, check, correct = (
        ls_misc.read(path, label_config=config, content=mode)._run.decision.outcomes["q"]
        for mode in ("off", "check", "correct")
    )
    assert check.answers == off.answers
    assert len(set(np.argsort(check.confidence)[: len(WRONG)]) & WRONG) > 0.7 * len(WRONG)
    right = {TRUTH[task]: off.answers[task] for task in TRUTH.keys() - WRONG}
    assert sum(right[TRUTH[t]] != one for t, one in enumerate(correct.answers)) < 0.8 * len(WRONG)


@pytest.mark.parametrize(
    ("shows", "value", "is_read"),
    [
        ("<HyperText name='text' value='$body'/>", "<p>{}</p>".format, True),
        ("<Paragraphs name='text' value='$body' textKey='said'/>", lambda t: [{"said": t}], True),
        ("<Text name='text' value='Ticket: $body'/>", str, True),
        ("<Text name='text' value='$body' valueType='url'/>", str, False),
        ("<Image name='text' value='$body'/>", str, False),
    ],
)
def test_only_the_text_that_annotators_saw_is_read(tmp_path, shows, value, is_read):
    def data(task):
        return {"body": value(TEXTS[task]), "text": TEXTS[task]}

    path, config = export(tmp_path, data, shows=shows)
    effects = ls_misc.read(path, label_config=config).summary.content
    assert [(one.fields, one.worth > 0) for one in effects] == [(["body"], True)] * is_read


@pytest.mark.parametrize(
    ("data", "fields"),
    [
        (lambda task: {"text": TEXTS[task], "answer": TRUTH[task]}, [["text"]]),
        (lambda task: {"ticket": TEXTS[task]}, [["ticket"]]),
        (lambda task: {"ticket": TEXTS[task], "answer": TRUTH[task]}, []),
        (lambda task: {"text": f"/data/upload/1/{TRUTH[task]}/{task}.jpg"}, []),
    ],
)
def test_without_a_config_only_a_field_that_must_have_been_seen_is_read(tmp_path, data, fields):
    path, _ = export(tmp_path, data)
    assert [one.fields for one in ls_misc.read(path).summary.content] == fields


@pytest.mark.parametrize(
    "first", [{"ticket": ""}, {"ticket": "I bought it at example.com"}, {}], ids=str
)
def test_without_a_config_an_odd_first_task_does_not_turn_content_off(tmp_path, first):
    path, _ = export(
        tmp_path, lambda task: first if task == LONE[0][0] else {"ticket": TEXTS[task]}
    )
    assert [one.fields for one in ls_misc.read(path).summary.content] == [["ticket"]]


def test_a_table_has_its_text_in_a_column(tmp_path, checked):
    path = tmp_path / "votes.csv"
    rows = "".join(f"{task},{who},{label},{TEXTS[task]}\n" for task, who, label in LONE)
    path.write_text(f"task,annotator,label,Text\n{rows}")
    assert ls_misc.read(path).summary.content[0].worth == checked.summary.content[0].worth
    path.write_text(f"task,annotator,label,ticket\n{rows}")
    assert not ls_misc.read(path).summary.content
    assert ls_misc.read(path, content_field="ticket").summary.content[0].worth
    with pytest.raises(InputError, match="No task has a text or a list of numbers in 'tikket'"):
        ls_misc.read(path, content_field="tikket")


def test_correct_without_any_text_does_not_pass_in_silence(tmp_path):
    path = tmp_path / "votes.csv"
    rows = "".join(f"{task},{who},{label},{TEXTS[task]}\n" for task, who, label in LONE[:50])
    path.write_text(f"task,annotator,label,ticket\n{rows}")
    with pytest.warns(UserWarning, match="No label can be corrected.*--content-field"):
        ls_misc.read(path, content="correct")
    with pytest.raises(InputError, match="needs texts"):
        ls_misc.aggregate(LONE, content="correct")


def test_a_confidence_limit_does_not_choose_among_the_work_of_one_annotator(tmp_path):
    path = tmp_path / "votes.csv"
    rows = "".join(f"{task},ann,{label},{TEXTS[task]}\n" for task, _, label in LONE[:200])
    path.write_text(f"task,annotator,label,text\n{rows}")
    said = run("aggregate", path, "--min-confidence", 0.8).stderr
    assert "below --min-confidence" in said
    assert "Lone votes dropped" not in said


def test_a_leaf_is_never_corrected_to_a_branch_that_nobody_gives(tmp_path):
    paths = {"a": ["top", "a"], "b": ["top", "b"], "c": ["other", "c"], "d": ["other", "d"]}
    texts, truth = simulate_texts(400, shares=[0.25] * 4, clarity=0.2)
    result = {"from_name": "q", "to_name": "text", "type": "taxonomy"}
    tasks = [
        {
            "id": task,
            "data": {"text": texts[task]},
            "annotations": [
                {"completed_by": 1, "result": [{**result, "value": {"taxonomy": [paths[label]]}}]}
            ],
        }
        for task, _, label in votes_on(truth, accuracy=[0.8])
    ]
    (tmp_path / "export.json").write_text(json.dumps(tasks))
    outcome = ls_misc.read(tmp_path / "export.json", content="correct")._run.decision.outcomes["q"]
    assert outcome.content_check.corrected.any()
    assert set(outcome.answers) == set(outcome.poll.answers.names)
