"""What the report says of votes that only the tasks' content can check."""

import csv
import json
import random

import pytest

import ls_misc
from ls_misc.demo import sample
from tests.live import run
from tests.questions.helpers import annotation, item

MESSAGES = list(sample.messages())


def votes_by(skills, messages=MESSAGES, seed=0):
    """One simulated vote on each message. The annotators take equal runs of the messages."""
    rng, names = random.Random(seed), list(skills)
    for task, message in enumerate(messages):
        name = names[task * len(names) // len(messages)]
        yield task, name, sample.Simulated(skills[name], 1).vote(message.topic, rng), message.text


@pytest.fixture
def report_on(tmp_path):
    def report(rows, *options):
        with (tmp_path / "votes.csv").open("w", newline="") as stream:
            csv.writer(stream).writerows([("task", "annotator", "label", "text"), *rows])
        for name in ("report.json", "report.html"):
            said = run("report", tmp_path / "votes.csv", "--output", tmp_path / name, *options)
        figures = json.loads((tmp_path / "report.json").read_text())
        return figures, (tmp_path / "report.html").read_text(encoding="utf-8"), said.output

    return report


def test_a_suspect_has_its_vote_a_suggestion_and_similar_tasks(report_on):
    votes = list(votes_by({"ann": 0.9}))
    wrong = {str(task) for task, _, label, _ in votes if label != MESSAGES[task].topic}
    report, page, said = report_on(votes)
    (question,) = report["questions"]
    rows = question["disputed"]["rows"]
    assert {str(row["task"]) for row in rows} <= wrong
    assert question["suspects"] == len(rows) > len(wrong) / 2
    assert [row["confidence"] for row in rows] == sorted(row["confidence"] for row in rows)
    for row in rows:
        task, suggestion = int(row["task"]), row["suggestion"]
        assert row["votes"]["rows"] == [
            {"answer": votes[task][2], "annotators": {"total": 1, "rows": ["ann"]}}
        ]
        assert suggestion["label"] == MESSAGES[task].topic
        assert suggestion["confidence"] > row["confidence"]
        assert [votes[int(other)][2] for other in suggestion["similar"]] == 3 * [
            MESSAGES[task].topic
        ]
        for shown in (task, *map(int, suggestion["similar"])):
            assert MESSAGES[shown].text.replace("'", "&#39;") in page
    assert [finding["kind"] for finding in report["attention"]] == ["suspects", "doubtful"]
    assert "probably right" in page
    assert "nothing to compare" not in page + said


def test_corrected_labels_are_listed_and_put_down_to_the_content(report_on):
    report, _, _ = report_on(votes_by({"ann": 0.9}), "--content", "correct")
    (question,) = report["questions"]
    assert question["disputed"]["total"] >= question["statuses"]["corrected"] > 0
    reasons = {row["reason"] for row in question["differs_from_majority"]["rows"]}
    assert reasons == {"The task's content tips the balance."}


def test_the_same_content_with_different_labels_is_listed_without_a_model(report_on):
    votes = [(1, "ann", "cat", "A pet"), (2, "bob", "dog", "a  PET"), (3, "ann", "cat", "Another")]
    report, page, said = report_on([*votes, (4, "bob", "cat", "another")])
    (group,) = report["questions"][0]["same_content"]["rows"]
    assert {str(row["task"]): row["label"] for row in group["rows"]} == {"1": "cat", "2": "dog"}
    assert not report["questions"][0]["is_checked_by_content"]
    assert "a  PET" in page.partition('id="q1-same-content"')[2]
    assert "1 group of tasks, such as 1, 2" in said


def annotators(votes):
    votes = list(votes)
    result = ls_misc.aggregate([v[:3] for v in votes], texts={v[0]: v[3] for v in votes})
    return result.annotator_frame().set_index("annotator")


def test_a_careless_member_of_a_team_without_overlap_is_flagged():
    votes = list(votes_by({"ann": 0.95, "bob": 0.95, "cyd": 0.4}))
    found = annotators(votes)
    assert found["flags"].to_dict() == {"cyd": ["below-team"], "ann": [], "bob": []}
    for name, row in found.iterrows():
        right = [label == MESSAGES[task].topic for task, who, label, _ in votes if who == name]
        assert row["accuracy_low"] <= sum(right) / len(right) <= row["accuracy_high"]


def test_batches_that_were_sorted_by_class_flag_nobody():
    messages = sorted(MESSAGES, key=lambda message: message.topic)
    found = annotators(votes_by(dict.fromkeys("abcd", 0.92), messages))
    assert not any(found["flags"])
    assert (found["accuracy"] > 0.85).all()


def test_content_that_says_nothing_judges_nobody():
    votes = [
        (task, *rest[:2], MESSAGES[-task].text) for task, *rest in votes_by({"a": 1, "b": 0.5})
    ]
    assert annotators(votes)["accuracy"].isna().all()


def test_reviews_of_the_suspects_do_not_make_a_careful_annotator_look_careless(tmp_path):
    tasks = []
    for task, _, label, text in votes_by({"ann": 0.88}):
        given = [annotation(1, [item("topic", "choices", [label])])]
        if label != MESSAGES[task].topic:
            review = annotation(2, [item("topic", "choices", [MESSAGES[task].topic])])
            given.append(review)
        tasks.append({"id": task + 1, "data": {"text": text}, "annotations": given})
    (tmp_path / "export.json").write_text(json.dumps(tasks))
    run("report", tmp_path / "export.json", "--reviewer", 2, "--output", tmp_path / "report.json")
    (question,) = json.loads((tmp_path / "report.json").read_text())["questions"]
    (ann,) = (one for one in question["annotators"] if str(one["id"]) == "1")
    assert ann["ground_truth_votes"] >= 15
    assert ann["accuracy"]["value"] == pytest.approx(1 - ann["ground_truth_votes"] / 240, abs=0.03)
    assert ann["flags"] == []
    assert (question["agreement"]["compared"], question["agreement"]["alpha"]) == (0, None)


def test_reviews_of_disputed_tasks_leave_the_agreement_as_it_was(tmp_path):
    def agreement(with_reviews):
        tasks = []
        for task, votes in enumerate(["aa", "bb", "aa", "bb", "ab"] * 10, 1):
            reviews = "a" if with_reviews and votes == "ab" else ""
            given = [
                annotation(who, [item("topic", "choices", [label])])
                for who, label in enumerate(votes + reviews, 1)
            ]
            tasks.append({"id": task, "data": {"image": f"{task}.png"}, "annotations": given})
        (tmp_path / "export.json").write_text(json.dumps(tasks))
        reviewer = ("--reviewer", 3) if with_reviews else ()
        run("report", tmp_path / "export.json", *reviewer, "--output", tmp_path / "report.json")
        return json.loads((tmp_path / "report.json").read_text())["questions"][0]["agreement"]

    assert agreement(with_reviews=True) == agreement(with_reviews=False)
