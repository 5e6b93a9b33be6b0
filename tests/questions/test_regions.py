"""From annotators' regions to merged ones."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ls_misc.questions.config.infer import infer_config
from ls_misc.records.parse import parse_annotation
from tests.questions.drawn import (
    BOXES,
    TEXT,
    box,
    labels,
    link,
    merged,
    on_image,
    on_text,
    said_of,
    span,
    spans_in,
)
from tests.questions.helpers import aggregate, annotation, choices, left_out, task, ticks

NAMES, PETS = on_text(), on_image(BOXES)


def text_task(number, *results):
    return task(number, *results, data={"text": TEXT})


def test_spans_are_those_that_the_team_agrees_on():
    ada, city = ("Ada", "Person"), ("New York City", "Place")
    votes = (
        [span(*ada), span(*city), span("met", "Place")],
        [span("Ada ", "Person"), span(*city), span(" Paris", "Place")],
        [span("Ada", "Place"), span("New York", "Place"), span("Paris", "Place")],
        [span(*ada), span(*city), span("Paris", "Place")],
    )
    decision = aggregate(NAMES, text_task(1, *votes))
    assert spans_in(merged(decision, NAMES)) == [ada, city, ("Paris", "Place")]
    rows = [(row.label, row.region, row.marks, row.place["text"]) for row in decision.rows()]
    assert rows[0] == ("Person", "entity-1", 4, "Ada")
    assert rows[2] == ("Place", "entity-3", 3, "Paris")
    assert next(decision.rows()).probabilities == {"Person": 0.75, "Place": 0.25}


def test_nested_spans_survive_where_annotators_agree_on_them():
    both = [("New York", "Place"), ("New York City", "Place")]
    votes = [[span(*one) for one in both] for _ in range(3)]
    assert sorted(spans_in(merged(aggregate(NAMES, text_task(1, *votes)), NAMES))) == both


def test_whoever_marked_nothing_has_voted():
    busy = [task(n, *[[box(10, 10)]] * 4) for n in range(2, 12)]
    decision = aggregate(PETS, task(1, [box(50, 50)], [], [], []), task(12, [], []), *busy)
    assert merged(decision, PETS) == merged(decision, PETS, 12) == []
    row = next(decision.rows())
    assert (row.label, row.region, row.votes, row.status) == ("", None, 4, "consensus")


def test_a_lone_drawing_waits_for_a_second():
    decision = aggregate(PETS, task(1, [box(10, 10)]), task(2, [box(10, 10)], [box(10, 10)]))
    assert list(decision.needing(2).proposals()) == [2]
    assert 0 < decision.proposals()[1].score < 1


def test_a_score_puts_disputes_first_and_does_not_sink_with_the_number_of_regions():
    def crowd(n):
        return [box(x, y, width=4, height=4) for x in range(0, 100, 10) for y in range(0, n, 10)]

    disputed = task(3, [box(10, 10), box(60, 60)], [box(10, 10, "dog")], [box(60, 10)])
    decision = aggregate(PETS, task(1, *[crowd(100)] * 3), task(2, *[[box(5, 5)]] * 3), disputed)
    scores = decision.needing(2).scores()
    assert scores[3] < 0.8 < 0.95 < min(scores[1], scores[2])


def test_ground_truth_is_taken_as_it_was_drawn():
    gold = annotation(9, [box(41.5, 40, "dog")], ground_truth=True)
    votes = [[box(10, 10), box(40, 40)] for _ in range(3)]
    decision = aggregate(PETS, task(1, *votes, gold), ground_truth="trust")
    (only,) = merged(decision, PETS)
    assert (only["value"], only["score"]) == (box(41.5, 40, "dog")["value"], 1)
    assert decision.needing(5).proposals()[1].score == 1


def test_unusable_regions_are_counted_and_stop_nothing():
    bad = [box(10, 60, width=0), box(500, 500), box("left", 1), box(60, 60, width=0), box(10, 10)]
    decision = aggregate(PETS, task(1, [box(10, 10), *bad], [box(10, 10)]))
    assert [item["value"] for item in merged(decision, PETS)] == [box(10, 10)["value"]]
    assert left_out(decision) == {
        "empty region": 2,
        "malformed region": 1,
        "region outside the image": 1,
        "repeated region": 1,
    }


def test_a_drawing_that_cannot_be_read_is_no_vote_for_nothing():
    decision = aggregate(PETS, task(1, [box("left", 1)], [box(500, 500)], [box(10, 10)]))
    assert [(row.label, row.status) for row in decision.rows()] == [("cat", "single-vote")]


def test_an_ordinal_method_decides_the_scales_and_names_the_regions():
    votes = [[span("Ada", "Person"), *ticks(size=size)] for size in ("1", "2", "2")]
    config = on_text(choices("size", "1", "2", "3"))
    decision = aggregate(config, text_task(1, *votes), method="mmce-o", ordinal=True)
    assert [(row.question, row.label) for row in decision.rows()] == [("size", "2")]
    assert "no scale" in decision.polls.ledger.not_aggregated["entity"]


def test_a_bare_shape_takes_its_label_from_another_control():
    names = f'<Labels name="kind" toName="image">{labels("cat", "dog")}</Labels>'
    config = on_image('<Rectangle name="thing" toName="image"/>', names)

    def drawn(x, label):
        shape = said_of(box(x, 10), "thing", "rectangle", None)
        del shape["value"]["rectangle"]
        return [shape, *[said_of(shape, "kind", "labels", [label])] * bool(label)]

    tasks = [task(1, drawn(10, "dog"), drawn(11, "dog"), drawn(12, None))]
    for known in (config, infer_config(tasks)):
        shape, label = merged(aggregate(known, *tasks, questions=["kind"]), config)
        assert (shape["type"], shape["value"]["x"]) == ("rectangle", pytest.approx(11, abs=0.5))
        assert (label["id"], label["value"]) == (shape["id"], {**shape["value"], "labels": ["dog"]})


def test_a_bare_tool_draws_for_the_control_that_has_its_shape():
    config = on_image('<Rectangle name="smart" toName="image"/>', BOXES)
    helped = box(10, 10)
    tasks = [task(1, [said_of(helped, "smart", "rectangle", []), helped], [box(10, 10)])]
    for known in (config, infer_config(tasks)):
        (only,) = merged(aggregate(known, *tasks), config)
        assert (only["from_name"], only["value"]) == ("thing", helped["value"])


def test_each_of_several_images_has_its_own_regions():
    config = on_image(BOXES, image='valueList="$pages"')
    votes = [[box(10, 10, item_index=0), box(10, 10, "dog", item_index=2)] for _ in range(2)]
    decision = aggregate(config, task(1, *votes, data={"pages": ["a", "b", "c"]}))
    found = [(i["item_index"], *i["value"]["rectanglelabels"]) for i in merged(decision, config)]
    assert found == [(0, "cat"), (2, "dog")]
    assert [(row.item, row.label) for row in decision.rows()] == [(0, "cat"), (1, ""), (2, "dog")]


def test_segments_on_different_channels_are_not_matched():
    config = (
        '<View><Audio name="audio" value="$audio"/>'
        f'<Labels name="who" toName="audio">{labels("A")}</Labels></View>'
    )
    head = {"from_name": "who", "to_name": "audio", "type": "labels"}
    vote = [
        {**head, "value": {"start": 1, "end": 2.5, "channel": n, "labels": ["A"]}} for n in (0, 1)
    ]
    result = merged(aggregate(config, task(1, vote, vote)), config)
    assert sorted(item["value"]["channel"] for item in result) == [0, 1]


def test_a_tool_that_nobody_used_leaves_the_choices_as_they_are():
    votes = task(1, ticks(pet="cat"), ticks(pet="cat"), ticks(pet="dog"))
    decision = aggregate(on_text(choices("pet", "cat", "dog")), votes)
    assert [row.question for row in decision.rows()] == ["pet"]


ATTRIBUTES = on_image(
    BOXES,
    choices("coat", "short", "long", toName="image", perRegion="true", whenLabelValue="cat"),
    choices("seen", "head", "tail", toName="image", perRegion="true", choice="multiple"),
    choices(
        "matted", "yes", "no", toName="image", perRegion="true",
        visibleWhen="choice-selected", whenTagName="coat", whenChoiceValue="long",
    ),
    '<Rating name="cute" toName="image" perRegion="true"/>',
    '<Number name="age" toName="image" perRegion="true"/>',
)  # fmt: skip


def described(region, **answers):
    kinds = {"cute": "rating", "age": "number"}
    return [region, *(said_of(region, n, kinds.get(n, "choices"), a) for n, a in answers.items())]


def said(result):
    """For each region, what each control says of it."""
    found = {}
    for item in result:
        found.setdefault(item["id"], {})[item["from_name"]] = item["value"][item["type"]]
    return list(found.values())


def test_per_region_answers_follow_the_matched_regions():
    votes = (
        described(box(10, 10), coat=["short"], cute=5, age=3, seen=["head"])
        + described(box(60, 60), coat=["long"], seen=["tail"]),
        described(box(60, 61, "dog"), cute=2)
        + described(box(11, 10), coat=["short"], cute=5, age=3, seen=["head", "tail"]),
        described(box(61, 60, "dog"))
        + described(box(10, 11), coat=["long"], matted=["yes"], cute=4, age=30, seen=["head"]),
    )
    decision = aggregate(ATTRIBUTES, task(1, *votes))
    cat = {"thing": ["cat"], "coat": ["short"], "seen": ["head"], "cute": 5, "age": 3}
    assert said(merged(decision, ATTRIBUTES)) == [cat, {"thing": ["dog"]}]
    assert said(merged(decision, ATTRIBUTES, min_votes=1))[1] == {"thing": ["dog"], "cute": 2}
    (coat,) = (row for row in decision.rows() if row.question == "coat")
    assert (coat.region, coat.label, coat.item, coat.votes) == ("thing-1", "short", None, 3)
    assert decision.polls.ledger.votes == 3


RELATED = on_text('<Relations><Relation value="met"/><Relation value="in"/></Relations>')


def related(*links):
    """Three marked names, and links such as ``(0, 1, "met")`` between them."""
    spans = [span("Ada", "Person"), span("Grace", "Person"), span("Paris", "Place")]
    return spans + [link(spans[a], spans[b], name, direction=way) for a, b, name, way in links]


def test_a_relation_is_the_same_in_either_spelling():
    met = (1, 0, "met", "right")
    votes = (
        related(met),
        related((0, 1, "met", "left")),
        related(met, (0, 2, "in", "bi")),
        related(met),
    )
    tasks = [text_task(1, *votes), *(text_task(n, *[related(met)] * 4) for n in range(2, 9))]
    for known in (RELATED, infer_config(tasks)):
        decision = aggregate(known, *tasks)
        ada, grace, _, relation = merged(decision, RELATED)
        assert relation == link(grace, ada, "met")
        row = next(row for row in decision.rows() if row.question == "relations")
        assert (row.region, row.label) == ("entity-1 entity-2", "<- met")


def accepted(result):
    """A prediction as the editor submits it: in another order, and with the error of floats."""

    def noisy(value):
        return {k: v * (1 + 1e-15) if isinstance(v, float) else v for k, v in value.items()}

    return [
        {**item, "value": noisy(item["value"]), "origin": "prediction"} if "value" in item else item
        for item in reversed(result)
    ]


@pytest.mark.parametrize(
    "edit",
    [
        lambda items: items[-1]["value"].update(x=items[-1]["value"]["x"] + 0.25),
        lambda items: items[-1]["value"].update(rectanglelabels=["dog"]),
        lambda items: items[1]["value"].update(rating=1),
        lambda items: items.append(box(80, 5)),
        lambda items: items.pop(2),
        lambda items: items.pop(0),
    ],
)
def test_our_accepted_regions_vote_only_once_they_are_edited(edit):
    def vote(x):
        first, second = box(x, 10), box(50, 50)
        return [first, *described(second, cute=4), link(first, second)]

    result = merged(aggregate(ATTRIBUTES, task(1, vote(10), vote(10.3))), ATTRIBUTES)
    items = accepted(result)
    items[-1]["value"] = dict(items[-1]["value"])
    decision = aggregate(ATTRIBUTES, task(1, vote(10), vote(10.3), items))
    assert left_out(decision) == {"our own prediction, unchanged": 1}
    edit(items)
    edited = parse_annotation({"result": items})
    assert (edited.signed, edited.unedited) == (True, False)


_coordinate = st.integers(0, 700).map(lambda tenths: tenths / 10)
_boxes = st.lists(
    st.tuples(_coordinate, _coordinate, st.sampled_from(["cat", "dog"])), max_size=4, unique=True
)


@given(st.lists(st.lists(_boxes, min_size=2, max_size=4), min_size=1, max_size=3), st.randoms())
def test_the_order_of_annotations_and_regions_does_not_matter(tasks, rng):
    def proposals(order):
        listed = [
            task(
                n,
                *order(
                    [annotation(who, order([box(*b) for b in v])) for who, v in enumerate(t, 1)]
                ),
            )
            for n, t in enumerate(tasks, 1)
        ]
        decision = aggregate(PETS, *order(listed))
        merged(decision, PETS)
        return decision.needing(2).proposals()

    assert proposals(lambda things: rng.sample(things, len(things))) == proposals(list)


@given(_boxes, st.integers(2, 4))
def test_identical_annotations_come_back_unchanged(boxes, n_annotators):
    votes = [[box(*one) for one in boxes] for _ in range(n_annotators)]
    values = [item["value"] for item in merged(aggregate(PETS, task(1, *votes)), PETS)]
    assert len(values) == len(boxes)
    assert all(item["value"] in values for item in votes[0])


def test_a_new_confidence_leaves_the_old_outcome_as_it_was():
    votes = [box(10, 10)], [box(11, 10)]
    outcome = aggregate(on_image(BOXES), task(1, *votes)).outcomes["thing"]
    ((region,),) = outcome.answers
    before = region.confidence
    ((halved,),) = outcome.with_confidence(outcome.confidence / 2).answers
    ((capped,),) = outcome.capped_for_lost_votes({1: 0.1}).answers
    assert (halved.confidence, capped.confidence) == (pytest.approx(before / 2), 0.1)
    assert outcome.answers[0][0].confidence == before
    # The answers about a region must still find it.
    assert halved == capped == region
