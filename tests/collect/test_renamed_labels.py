"""Votes for a label that the config no longer offers: the doubt they leave, and --map-label."""

import csv
import json
import shlex

import pytest

from ls_misc.errors import InputError
from ls_misc.questions.config.infer import infer_config
from tests.live import run
from tests.questions.helpers import (
    PETS,
    aggregate,
    annotation,
    branch,
    choices,
    item,
    left_out,
    pushed,
    row,
    task,
    ticks,
    view,
    warnings,
)

SPANS = '<Labels name="q" toName="text"><Label value="new"/><Label value="other"/></Labels>'
NAMES = '<Labels name="name" toName="text"><Label value="N"/></Labels>'
LINKS = '<Relations><Relation value="new"/><Relation value="other"/></Relations>'


def span(control, kind, labels, start=0):
    value = {"start": start, "end": start + 3, kind: labels}
    return {**item(control, kind, labels), "id": f"at{start}", "value": value}


def linked(label):
    link = {"type": "relation", "from_id": "at0", "to_id": "at9", "direction": "right"}
    return [*(span("name", "labels", ["N"], at) for at in (0, 9)), {**link, "labels": [label]}]


# Each kind's controls, and the result that gives a label. All offer "new" and "other".
KINDS = {
    "single": (choices("q", "new", "other"), lambda x: ticks(q=x)),
    "multiple": (
        choices("q", "new", "other", "also", choice="multiple"),
        lambda x: ticks(q=f"{x} also"),
    ),
    "taxonomy": (
        choices("q", branch("new", "leaf"), branch("other", "leaf"), tag="Taxonomy"),
        lambda x: [item("q", "taxonomy", [[x, "leaf"]])],
    ),
    "region label": (SPANS, lambda x: [span("q", "labels", [x])]),
    "per region": (
        NAMES + choices("q", "new", "other", perRegion="true"),
        lambda x: [span("name", "labels", ["N"]), span("q", "choices", [x])],
    ),
    "relation": (NAMES + LINKS, linked),
}


def renamed_task(result):
    return task(1, *map(result, ["old"] * 3 + ["other"] * 2), data={"text": "Ann met Bob."})


def asked(decision):
    return [r for r in decision.rows() if r.question in ("q", "relations")]


@pytest.mark.parametrize("kind", KINDS)
def test_the_dissenters_make_no_confident_consensus_and_the_advice_mends_it(kind):
    controls, result = KINDS[kind]
    decision = aggregate(view(controls), renamed_task(result))
    (doubted,) = asked(decision)
    assert doubted.status == "lost-votes"
    assert doubted.confidence <= 0.4
    assert decision.needing(2).proposals()[1].score <= 0.4

    (loss,) = decision.polls.ledger.losses
    assert (loss.tasks, loss.labels, loss.options) == (1, ["old"], "--map-label old=new")
    decision = aggregate(view(controls), renamed_task(result), map_labels=["old=new"])
    (mended,) = asked(decision)
    assert (mended.status, mended.votes, "new" in mended.label) == ("consensus", 5, True)
    assert (left_out(decision), warnings(decision)) == ({}, "")


@pytest.mark.parametrize("kind", KINDS)
def test_labels_are_mapped_without_a_config(kind):
    tasks = [renamed_task(KINDS[kind][1])]
    decision = aggregate(infer_config(tasks), *tasks, map_labels=["old=new"])
    assert ["new" in r.label for r in asked(decision)] == [True]
    assert warnings(decision) == ""


@pytest.mark.parametrize("kind", KINDS)
def test_a_class_that_is_still_offered_is_merged(kind):
    controls, result = KINDS[kind]
    votes = task(1, *map(result, ["other", "other", "new"]))
    (merged,) = asked(aggregate(view(controls), votes, map_labels=["other=new"]))
    assert "new" in merged.label
    assert "other" not in " ".join(merged.probabilities)


def test_a_rating_whose_scale_was_shortened():
    config = view('<Rating name="q" toName="text" maxRating="3"/>')
    votes = task(1, *([item("q", "rating", stars)] for stars in (5, 5, 5, 1, 1)))
    doubted = row(aggregate(config, votes))
    assert (doubted.status, doubted.confidence) == ("lost-votes", pytest.approx(0.4))
    assert pushed(aggregate(config, votes, map_labels=["5=3"])) == {"q": 3}


def test_only_the_task_and_the_questions_that_depend_on_the_loss_are_in_doubt():
    why = choices("why", "fur", visibleWhen="choice-selected", whenTagName="pet")
    config = view(choices("pet", "cat", "dog"), why, choices("size", "big"))
    old, kept = (ticks(pet=pet, why="fur", size="big") for pet in ("kitten", "dog"))
    decision = aggregate(config, task(1, old, old, kept, kept), task(2, kept, kept))
    doubted = {(r.task, r.question) for r in decision.rows() if r.status == "lost-votes"}
    assert doubted == {(1, "pet"), (1, "why")}

    # Here no answer is left to be in doubt, but the prediction must not look settled.
    assert aggregate(config, task(1, old, old)).needing(2).proposals()[1].score == 0


def test_ground_truth_settles_a_task_unless_it_is_the_vote_that_was_lost():
    def reviewed(*labels):
        return aggregate(PETS, task(1, *labels), reviewers=["3"])

    settled, overruled = reviewed("kitten", "dog", "cat"), row(reviewed("dog", "dog", "kitten"))
    assert (row(settled).status, settled.polls.ledger.losses) == ("ground-truth", [])
    assert (overruled.status, overruled.confidence) == ("lost-votes", 0)


def test_the_advice_names_a_new_label_only_if_the_votes_point_to_one():
    def advice(*later):
        tasks = task(1, "kitten", "dog"), task(2, *later)
        return aggregate(PETS, *tasks).polls.ledger.losses[0].options

    assert advice("bird", annotation(2, "cat", at=60)) == "--map-label kitten=cat"
    assert advice("dog", annotation(2, "cat", at=60)) == "--map-label kitten=NEW"
    assert advice("bird", "cat") == "--map-label kitten=NEW"


def test_a_pair_holds_only_where_the_new_label_is_offered():
    config = view(choices("pet", "cat", "other"), choices("size", "big", "other"))
    votes = task(1, ticks(pet="other", size="other"))
    mapped = aggregate(config, votes, map_labels=["other=cat"])
    assert pushed(mapped) == {"pet": ["cat"], "size": ["other"]}


def test_a_branch_moves_with_its_leaves_and_the_longest_path_wins():
    home = '<Choice value="Home" alias="H"><Choice value="Cat"/><Choice value="Hound"/></Choice>'
    config = view(choices("q", branch("Animals", home), tag="Taxonomy"))
    votes = task(1, [item("q", "taxonomy", [["Pets", "Cat"], ["Pets", "Dog"]])])
    pairs = ["Pets=Animals / Home", "Pets / Dog=Animals / Home / Hound"]
    half = aggregate(config, votes, map_labels=pairs[:1])
    assert half.polls.ledger.losses[0].labels == ["Pets / Dog"]
    assert pushed(aggregate(config, votes, map_labels=pairs)) == {
        "q": [["Animals", "H", "Cat"], ["Animals", "H", "Hound"]]
    }


def test_a_merged_step_leaves_the_scale():
    config, votes = view(choices("q", "low", "mid", "high")), task(1, ticks(q="mid"))
    decision = aggregate(config, votes, map_labels=["mid=low"], class_order=["low", "high"])
    (question,) = decision.polls.questions
    assert (question.scale, question.options) == ("ordinal", ["low", "high"])


def test_our_accepted_prediction_with_the_old_label_does_not_vote():
    ours = aggregate(view(choices("pet", "kitten")), task(1, "kitten")).proposals()[1].result
    for pairs in ([], ["kitten=cat"]):
        decision = aggregate(PETS, task(1, "dog", "dog", ours), map_labels=pairs)
        assert left_out(decision) == {"our own prediction, unchanged": 1}
        assert (row(decision).status, row(decision).votes) == ("consensus", 2)


@pytest.mark.parametrize(
    ("pairs", "complaint"),
    [
        *(([pair], "takes OLD=NEW") for pair in ("cat", "=cat", "cat=", "a=b=cat")),
        (["kitten=Cat"], "'Cat', which no question offers. The labels are: 'cat', 'dog', 'bird'"),
        (["a=cat", "a=dog"], "Keep one"),
        (["a=cat", "cat=dog"], "'a' to 'cat', and that to 'dog'"),
        (["cat=dog", "dog=cat"], "'cat' to 'dog', and that to 'cat'"),
        (["cat=cat"], "'cat' to itself"),
    ],
)
def test_a_pair_that_cannot_work_is_refused(pairs, complaint):
    with pytest.raises(InputError, match=complaint):
        aggregate(PETS, map_labels=pairs)


def test_a_table_and_its_report_lead_with_an_option_that_a_shell_takes(tmp_path):
    table, config, out = (tmp_path / name for name in ("votes.csv", "config.xml", "out.csv"))
    votes = [">=50 K", ">=50 K", ">=50 K", "low", "low"]
    rows = ["1,u4,>=50 K", *(f"1,u{n},{label}" for n, label in enumerate(votes)), "2,u1,low"]
    table.write_text("\n".join(["task,annotator,label", *rows]))
    config.write_text(view(choices("pay", "low", "x=high")))

    def first_row(*options):
        printed = run("aggregate", table, "-o", out, *options).stdout
        found = next(csv.DictReader(out.read_text(encoding="utf-8-sig").splitlines()))
        return printed, (found["label"], found["status"], float(found["confidence"]))

    printed, found = first_row("--label-config", config)
    assert found == ("low", "lost-votes", 0.4)
    assert printed.startswith("Warning: 1 task lost votes")
    run("report", table, "--label-config", config, "--output", report := tmp_path / "report.json")
    finding = json.loads(report.read_text())["attention"][0]
    assert (finding["level"], finding["title"][:17]) == ("act", "1 task lost votes")
    assert finding["command"] in printed

    mend = shlex.split(finding["command"])
    assert first_row("--label-config", config, *mend)[1][:2] == ("x=high", "consensus")
    printed, found = first_row(*mend, "--map-label", "Low=low")
    assert found[:2] == ("x=high", "consensus")
    assert "--map-label names 'Low', which no vote has" in printed


def test_a_rename_on_a_server_leaves_no_confident_prediction_until_it_is_mapped(live):
    project, tasks = live.pets("cat cat cat dog dog", "cat cat", "bird bird", "cat cat dog")
    sync = ("sync", "--project", project, "--method", "mv")
    live.run(*sync)
    config = live.api("GET", f"projects/{project}/")["label_config"]
    renamed = config.replace('value="cat"', 'value="feline"')
    live.api("PATCH", f"projects/{project}/", {"label_config": renamed})

    assert live.json(*sync)["lost_votes"][0]["options"] == "--map-label cat=feline"
    assert {p["task"]: p["score"] for p in live.predictions(project)} == {
        tasks[0]: 0.4,
        tasks[2]: 1,
        tasks[3]: 0.3333,
    }
    assert "--map-label cat=feline" in live.run(*sync, "--min-votes", 3).output
    assert "--map-label cat=feline" in live.run(*sync, "--min-votes", 3, ok=False).output
    assert live.json(*sync, "--map-label", "cat=feline")["lost_votes"] == []
    assert list(live.labels(project).values()) == ["feline", "feline", "bird", "feline"]
