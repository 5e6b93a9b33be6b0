"""Finding the questions in a labeling config, and inferring them from annotations."""

import pytest

from ls_misc.errors import InputError, TooLargeError
from ls_misc.questions.config import markup
from ls_misc.questions.config.infer import infer_config
from ls_misc.questions.config.parse import parse_config
from tests.questions import every_kind
from tests.questions.helpers import (
    PETS,
    aggregate,
    answers,
    choices,
    item,
    left_out,
    pushed,
    row,
    task,
    ticks,
    view,
)

SPAN = {"start": 0, "end": 4}


def kinds(config):
    return {question.name: type(question).__name__ for question in config.questions}


def test_every_kind_is_found_and_decided():
    config = parse_config(every_kind.CONFIG)
    assert config.data_fields == {"options", "pages", "text"}
    decision = aggregate(config, task(1, *every_kind.RESULTS, data=every_kind.DATA))
    assert pushed(decision, min_votes=2) == answers(every_kind.CONSENSUS)
    assert left_out(decision) == {}


def test_other_controls_are_named_and_stop_nothing():
    config = view(
        '<Image name="map" value="$map"/><Vector name="road" toName="map"/>',
        '<Labels name="entity" toName="map"><Label value="Place"/></Labels>',
        choices("sure", "yes", "no", perRegion="true", toName="map"),
        '<Vector name="best" toName="text"/>',
        choices("pet", "cat", "dog"),
    )
    regions = [
        {"from_name": "road", "type": "vector", "value": {"vertices": []}},
        {"from_name": "sure", "type": "choices", "value": {"vertices": [], "choices": ["yes"]}},
        {"type": "relation", "from_id": "a", "to_id": "b"},
    ]
    decision = aggregate(config, task(1, [*regions, *ticks(pet="cat")], "cat"))
    assert decision.polls.ledger.not_aggregated == {
        "entity": "Labels",
        "sure": "Choices per region",
        "road": "Vector",
        "best": "Vector",
    }
    assert (pushed(decision), left_out(decision)) == ({"pet": ["cat"]}, {})


def test_a_config_is_read_as_leniently_as_the_editor_reads_it():
    xml = """\ufeff
        <?xml version="1.0" encoding="UTF-8"?><view><!-- Pets -->
        <choices NAME="pet" toname="text" choice="single-radio">
          <View><choice value="cat &amp; kitten"/></View><Choice> dog </Choice>
        </choices></view>"""
    (question,) = parse_config(xml).questions
    assert (question.name, question.options) == ("pet", ["cat & kitten", "dog"])


@pytest.mark.parametrize("xml", ["", "<View>", "<View></Text>", "{}", "<View>&x;</View>", "\ud800"])
def test_broken_xml_is_refused(xml):
    with pytest.raises(InputError, match="not valid XML"):
        parse_config(xml)


@pytest.mark.parametrize(
    "doctype",
    [
        '<!DOCTYPE View [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;&a;&a;">]>',
        '<!DOCTYPE View [<!ENTITY b SYSTEM "{file}">]>',
        '<!DOCTYPE View SYSTEM "{file}">',
    ],
)
def test_entities_are_never_expanded(doctype, tmp_path):
    (file := tmp_path / "entity.txt").write_text("cat")
    with pytest.raises(InputError, match="DOCTYPE"):
        parse_config(doctype.format(file=file.as_uri()) + "<View>&b;</View>")


@pytest.mark.parametrize(
    ("make", "limit"),
    [
        (lambda: "<View>" * 101, "100 levels of nesting"),
        (lambda: "<View>" + "<a/>" * markup.MAX_TAGS, "200,000 tags"),
        (lambda: "<View>" + '<a toName="b"/>' * 1001, "1,000 controls"),
        (lambda: " " * (markup.MAX_CHARACTERS + 1), "20,000,000 characters"),
    ],
)
def test_a_config_past_a_limit_is_refused_before_its_end(make, limit):
    with pytest.raises(TooLargeError, match=f"more than {limit}"):
        parse_config(make())


def test_nesting_up_to_the_limit_works():
    deep = '<Choice value="a">' * 98 + "</Choice>" * 98
    result = [item("tree", "taxonomy", [["a"] * 98])]
    decision = aggregate(view(choices("tree", deep, tag="Taxonomy")), task(1, result, result))
    assert pushed(decision) == answers(result)


def test_a_config_without_a_question_names_what_it_has_and_what_would_work():
    with pytest.raises(InputError, match=r"only line \(Vector\).*Choices, Taxonomy, Rating"):
        aggregate(view('<Vector name="line" toName="text"/>'))


def test_question_narrows_the_run():
    config = view(choices("pet", "cat"), choices("size", "big"))
    decision = aggregate(config, task(1, ticks(pet="cat", size="big")), questions=["size"])
    assert (pushed(decision), left_out(decision)) == ({"size": ["big"]}, {})


@pytest.mark.parametrize(
    ("name", "problem"), [("Pet", "is unknown"), ("line", r"cannot be aggregated \(Vector\)")]
)
def test_a_question_that_cannot_be_had_lists_those_that_can(name, problem):
    config = view(choices("pet", "cat"), '<Vector name="line" toName="text"/>')
    with pytest.raises(InputError, match=f"--question {name} .*{problem}. Choose from: pet"):
        aggregate(config, questions=[name])


@pytest.mark.parametrize(
    ("options", "settings", "order"),
    [
        ("low high mid", {}, None),
        ("low high mid", {"ordinal": True}, "low high mid"),
        ("low high mid", {"class_order": ["low", "mid", "high", "unused"]}, "low mid high"),
        ("low high", {"ordinal": True, "class_order": ["high", "low"]}, "high low"),
        ("10 -1 2.5", {}, "-1 2.5 10"),
        ("10 -1 2.5", {"class_order": ["10", "2.5", "-1"]}, "10 2.5 -1"),
        ("1 2 nan", {}, None),
    ],
)
def test_the_order_of_a_scale(options, settings, order):
    votes = [ticks(level=option) for option in options.split()]
    decision = aggregate(view(choices("level", *options.split())), task(1, *votes), **settings)
    (question,), (fit,) = decision.polls.questions, decision.fits
    assert question.scale == ("ordinal" if order else "nominal")
    assert fit.problem.votes.ordered == bool(order)
    assert fit.problem.classes == (order.split() if order else sorted(options.split()))


@pytest.mark.parametrize(
    ("order", "message"),
    [(["cat", "dgo", "bird"], "pet has cat, dog, bird"), (["cat", "cat"], "twice")],
)
def test_a_class_order_that_does_not_fit_is_refused(order, message):
    with pytest.raises(InputError, match=message):
        aggregate(PETS, class_order=order)


def test_an_ordinal_method_runs_on_every_kind_that_has_an_order():
    one = task(1, *every_kind.RESULTS, data=every_kind.DATA)
    settings = {"method": "mmce-o", "ordinal": True}
    names = ["tone", "colours", "stars", "weight", "better"]
    assert set(pushed(aggregate(every_kind.CONFIG, one, questions=names, **settings))) == set(names)
    with pytest.raises(InputError, match="those of 'thing' have no order"):
        aggregate(every_kind.CONFIG, one, questions=["thing"], **settings)


def test_an_inferred_config_has_the_real_ones_kinds_and_consensus():
    tasks = [task(1, *every_kind.RESULTS, data=every_kind.DATA)]
    inferred, real = infer_config(tasks), parse_config(every_kind.CONFIG)
    # Nobody ticked two flags, so nothing shows that they could.
    # Nobody marked an entity or left a note, either.
    unseen = {"entity": "Regions", "relations": "Relations", "note": "Text"}
    assert kinds(inferred) | unseen == {**kinds(real), "flags": "SingleChoice"}
    result = aggregate(inferred, *tasks).needing(2).proposals()[1].result
    assert answers(result) == answers(every_kind.CONSENSUS)
    assert {entry["to_name"] for entry in result if "item_index" in entry} == {"pages"}


def test_inference_names_other_controls_and_survives_a_malformed_answer():
    others = [
        {"from_name": "sure", "type": "choices", "value": {**SPAN, "choices": ["yes"]}},
        {"from_name": "note", "type": "textarea", "value": {"text": ["Hm"]}},
    ]
    tasks = [task(1, "cat", others + ticks(pet="cat"), [item("pet", "choices", {"a": 1})])]
    config = infer_config(tasks)
    decision = aggregate(config, *tasks)
    assert decision.polls.ledger.not_aggregated == {
        "note": "textarea",
        "sure": "choices per region",
    }
    assert (row(decision).votes, left_out(decision)) == (2, {"malformed answer": 1})


def test_inferred_questions_have_the_limits_of_a_config():
    many = (task(n, ticks(**{f"q{n}": "a"})) for n in range(2 * markup.MAX_CONTROLS))
    with pytest.raises(TooLargeError, match="more than 1,000 controls"):
        infer_config(many)
    assert len(list(many)) == markup.MAX_CONTROLS - 1

    paths = (["a"] * depth for depth in (markup.MAX_DEPTH, markup.MAX_DEPTH + 1))
    tasks = [task(1, *([item("thing", "taxonomy", [path])] for path in paths))]
    assert left_out(aggregate(infer_config(tasks), *tasks)) == {"malformed answer": 1}


def test_inferred_options_have_no_order_to_offer():
    tasks = [task(1, "cat", "dog")]
    with pytest.raises(InputError, match="--class-order"):
        aggregate(infer_config(tasks), *tasks, ordinal=True)
