"""A region that several controls label is one region."""

import re
from collections import Counter

import pytest

from ls_misc.questions.config.infer import infer_config
from ls_misc.records.parse import parse_annotation
from tests.questions.drawn import TEXT, labels, link, merged, on_text, said_of, span
from tests.questions.helpers import aggregate, choices, left_out, task
from tests.questions.shapes.samples import SAMPLES

ROLES = f'<Labels name="role" toName="text">{labels("host", "guest")}</Labels>'
SURE = choices("sure", "yes", "no", perRegion="true", whenLabelValue="guest")
CONFIG = on_text(ROLES, SURE)


def with_role(words, entity, role):
    marked = span(words, entity)
    return [marked, said_of(marked, "role", "labels", [role])]


def regions_in(result):
    """Each region's answers, sorted."""
    regions = {}
    for item in result:
        if "value" in item:
            regions.setdefault(item["id"], []).extend(item["value"].get(item["type"], ()))
    return sorted(map(sorted, regions.values()))


def decided(*votes, config=CONFIG):
    return aggregate(config, task(1, *votes, data={"text": TEXT}))


def test_each_control_is_voted_on_and_the_region_is_asked_about_and_linked_once():
    votes = []
    for entity, role in [("Person", "guest"), ("Person", "host"), ("Place", "guest")]:
        grace, ada = with_role("Grace", entity, role), with_role("Ada", "Person", "host")
        sure = [said_of(grace[0], "sure", "choices", ["yes"])] if role == "guest" else []
        votes.append([*grace[::-1], *sure, *ada, link(ada[0], grace[0])])
    decision = decided(*votes)
    result = merged(decision, CONFIG)
    assert regions_in(result) == [["Person", "guest", "yes"], ["Person", "host"]]
    assert Counter(item["type"] for item in result)["relation"] == 1
    rows = [row for row in decision.rows() if row.question != "relations"]
    assert len({row.region for row in rows}) == 2
    assert left_out(decision) == {}


def test_whoever_used_only_the_second_control_answers_for_the_region_too():
    def vote(answer, first=0):
        grace = with_role("Grace", "Person", "guest")
        return [*grace[first:], said_of(grace[0], "sure", "choices", [answer])]

    result = merged(
        decided(vote("yes"), vote("no"), vote("yes"), vote("no", 1), vote("no")), CONFIG
    )
    assert regions_in(result) == [["Person", "guest", "no"]]


@pytest.mark.parametrize("ids", [("a", "b"), (None, None)])
def test_regions_that_were_drawn_apart_stay_apart(ids):
    items = with_role("Ada", "Person", "host")
    vote = [{**item, "id": key} for item, key in zip(items, ids, strict=True)]
    assert regions_in(merged(decided(vote, vote), CONFIG)) == [["Person"], ["host"]]


def test_the_config_need_not_be_known():
    tasks = [task(1, *(with_role("Ada", "Person", "host") for _ in range(2)))]
    assert regions_in(merged(aggregate(infer_config(tasks), *tasks), CONFIG)) == [
        ["Person", "host"]
    ]


# The editor stores a video track as one item, with the labels of one control.
@pytest.mark.parametrize("name", [name for name in SAMPLES if name != "track"])
def test_every_shape_may_have_two_controls(name):
    sample = SAMPLES[name]
    control = re.search(f'<{sample.labeller} name="label".*</{sample.labeller}>', sample.config)[0]
    config = sample.config.replace(control, control + control.replace('"label"', '"second"'))
    votes = [
        [*sample.result(nudge), {**sample.result(nudge, "Dog")[-1], "from_name": "second"}]
        for nudge in (0, 0, 1)
    ]
    result = aggregate(config, task(1, *votes, data=sample.data)).proposals()[1].result
    assert [i["from_name"] for i in result if i["from_name"] != "tool"] == ["label", "second"]
    assert len({item["id"] for item in result}) == 1


def test_the_editor_takes_our_prediction_whole_and_shows_it_on_the_right_words(live, page):
    live.skip_if_older("lays out its editor differently")
    project = live.project(CONFIG)
    paris = with_role("Paris", "Place", "guest")[::-1]
    paris.append(said_of(paris[0], "sure", "choices", ["yes"]))
    for item in paris:  # An older editor counted the emoji before it as two.
        item["value"] |= {key: item["value"][key] + 1 for key in ("start", "end")}
    annotations = [live.annotation(number, paris) for number in (1, 2)]
    live.add_tasks(project, [{"data": {"text": TEXT}, "annotations": annotations}])
    live.run("sync", "--project", project)
    assert live.json("sync", "--project", project)["unchanged"] == 1

    pre_filled = {"model_version": "ls-misc", "show_collab_predictions": True}
    live.api("PATCH", f"projects/{project}/", {**pre_filled, "maximum_annotations": 3})
    page.goto(f"/projects/{project}/data?labeling=1")
    page.wait_for_selector(".htx-highlight")
    assert page.locator(".htx-highlight").all_inner_texts() == ["Paris"]
    with page.expect_response(
        lambda reply: reply.request.method == "POST" and "/annotations" in reply.url
    ) as sent:
        page.get_by_role("button", name="submit").first.click()
    accepted = sent.value.json()
    assert regions_in(accepted["result"]) == [["Place", "guest", "yes"]]
    assert parse_annotation(accepted).unedited
