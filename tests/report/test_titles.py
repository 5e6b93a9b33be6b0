"""The page calls classes what annotators see. The JSON keeps what is stored."""

import json
import re

import pytest

from ls_misc.report import build_report, render_html, render_json
from ls_misc.report.grouping import Grouping
from ls_misc.run import Run
from tests.questions.drawn import BOXES, box, link, on_image, said_of
from tests.questions.helpers import aggregate, choices, task, ticks, view
from tests.report.reports import report_on
from tests.report.test_regions import report

# As long as this, an alias would be cut short in a sentence.
CAT, DOG, BIRD = (f"stored-{'x' * 70}-{n}" for n in range(3))


def options(tag="Choice", **titles):
    aliases = {"cat": CAT, "dog": DOG, "bird": BIRD}
    return "".join(
        f'<{tag} value="{title}" alias="{aliases[key]}"/>' for key, title in titles.items()
    )


def team(wrap):
    """The fourth swaps two classes, and the third now and then joins in."""
    swapped = {CAT: DOG, DOG: CAT, BIRD: BIRD}
    return [
        {1: wrap(c), 2: wrap(c), 3: wrap(c if n % 7 else swapped[c]), 4: wrap(swapped[c])}
        for n, c in enumerate([CAT, DOG, BIRD] * 30)
    ]


def page_of(found):
    page = render_html(found)
    assert not re.findall(r".{30}stored-", page)
    return page


@pytest.mark.parametrize("attributes", ["", 'choice="multiple"'])
def test_choices(attributes):
    control = f'<Choices name="q" toName="text" {attributes}>'
    control += options(cat="Cat", dog="Dog", bird="Bird") + "</Choices>"
    grouping = Grouping.of(["half"], ((n, {"half": n % 2}) for n in range(1, 91)))
    found = report_on(control, "choices", team(lambda c: [c]), grouping=grouping)
    assert ("<bdi>Cat</bdi>" if attributes else "4 swaps “Cat” and “Dog”") in page_of(found)
    figures = json.loads(render_json(found))
    assert figures["results"][0]["classes"]["rows"] == [CAT, DOG, BIRD]
    assert figures["questions"][0]["disputed"]["rows"][0]["label"].startswith("stored-")
    assert figures["questions"][0]["titles"] == {CAT: "Cat", DOG: "Dog", BIRD: "Bird"}


def test_taxonomy_paths():
    tree = f'<Choice value="Pet" alias="stored-top">{options(cat="Cat", dog="Dog", bird="Bird")}'
    control = f'<Taxonomy name="q" toName="text">{tree}</Choice></Taxonomy>'
    found = report_on(control, "taxonomy", team(lambda c: [["stored-top", c]]))
    assert "swaps “Pet / Cat” and “Pet / Dog”" in page_of(found)


def test_equal_titles_stay_apart():
    both = '<Choice value="Other" alias="a"/><Choice value="Other" alias="b"/><Choice value="c"/>'
    found = report_on(f'<Choices name="q" toName="text">{both}</Choices>', "choices", [{1: ["a"]}])
    assert found.questions[0].titles == {"a": "Other (a)", "b": "Other (b)"}


def test_regions_and_what_is_said_of_them():
    boxes = re.sub("<Label .*/>", options("Label", cat="Cat", dog="Dog"), BOXES)
    coat = (
        f'<Choices name="coat" toName="image" perRegion="true">{options(cat="Short", dog="Long")}'
    )
    links = f"</Choices><Relations>{options('Relation', cat='Chases', dog='Flees')}</Relations>"

    def vote(label, answer):
        one, other = box(5, 5, label), box(50, 50, DOG)
        return [one, other, said_of(other, "coat", "choices", [answer]), link(one, other, answer)]

    rows = [(vote(CAT, CAT), vote(CAT, CAT), vote(DOG, DOG))] * 20
    page = page_of(report(on_image(boxes, coat, links), *rows))
    for words in ("most often “Dog” for “Cat”", "Dog x=50", "answers “Long” on", "-&gt; Flees"):
        assert words in page


def test_a_models_answers():
    config = view(choices("pet", options(cat="Cat", dog="Dog")))
    guess = [{"id": 1, "model_version": "m", "score": 1, "result": ticks(pet=DOG)}]
    tasks = task(1, CAT, CAT, predictions=guess), task(2, CAT, predictions=guess)
    found = build_report(Run(decision=aggregate(config, *tasks)))
    assert "gives “Dog” for “Cat”" in page_of(found)
    assert found.models.questions[0].challenges.total == 1


def test_options_that_come_with_the_tasks():
    config = (
        '<View><Text name="text" value="$text"/><Choices name="q" toName="text" value="$o"/></View>'
    )
    data = {
        n: {"o": [{"value": "Cat", "alias": "a"}, {"value": f"Answer {n}", "alias": "b"}]}
        for n in (1, 2)
    }
    vote = [{"from_name": "q", "to_name": "text", "type": "choices", "value": {"choices": ["a"]}}]
    decision = aggregate(config, *(task(n, vote, vote, data=data[n]) for n in data))
    found = build_report(Run(decision=decision, task_data=data.items))
    assert found.questions[0].titles == {"a": "Cat"}
