"""The report on regions, per-region answers and relations."""

import numpy as np
import pytest

from ls_misc.report import render_html
from tests.questions.drawn import BOXES, TEXT, box, link, on_image, on_text, said_of, span
from tests.questions.helpers import aggregate, annotation, choices, task
from tests.questions.shapes.samples import SAMPLES, mask_fields
from tests.report.reports import by_id, report_from
from tests.report.test_figures import flags_of, rendered, titles
from tests.report.test_page import MARKUP, UNFOLD

NAMES, PETS = on_text(), on_image(BOXES)


def report(config, *rows, data=None, **about):
    """A task for each row of results, all with this data."""
    data = {"text": TEXT} if data is None else data
    tasks = [task(n, *row, data=data) for n, row in enumerate(rows, 1)]
    decision = aggregate(config, *tasks, method="ds-shrunk", ground_truth="trust")
    return report_from(decision, tasks, task_data=lambda ids: dict.fromkeys(ids, data), **about)


def faults(annotator):
    return {name: rate and round(rate.value, 2) for name, rate in annotator.faults.items()}


def sketch_of(found):
    return found.questions[-1].disputed.rows[0].sketch


def marked(line):
    return [(piece.text, piece.standing, *piece.labels) for piece in line.parts if piece.standing]


def at(start, end, label="Person", text=None):
    value = {"start": start, "end": end, "labels": [label]} | ({"text": text} if text else {})
    return {**span("Ada", label), "value": value}


def test_agreement_worked_by_hand():
    ada, paris = ("Ada", "Person"), ("Paris", "Place")
    votes = [span(*ada), span(*paris)], [span(*ada)], [span("Ada", "Place"), span(*paris)]
    found = report(NAMES, votes, ([], [], []))
    agreement = found.questions[0].agreement
    assert (agreement.compared, agreement.unanimous) == (2, 1)
    # The three pairs have 3, 4 and 3 marks, of which 2, 2 and 0 have a match.
    assert (agreement.marks.f1.value, agreement.marks.f1_lenient) == (0.4, 0.8)
    assert agreement.marks.pairs.f1[0] == [None, pytest.approx(2 / 3), 0.5]
    by_label = {row.label: row.f1.value for row in agreement.marks.labels.rows}
    assert by_label == {"Person": 0.5, "Place": pytest.approx(1 / 3)}
    assert agreement.alpha.value == pytest.approx(1 - (1 / 3 + 1 / 2 + 1) / 6, abs=1e-5)
    assert rendered(found)["questions"][0]["annotators"][0]["too_little_data"]


def team(n):
    """Three are careful. Then one misses, one invents, one mislabels and one draws loosely."""
    x = n % 40
    cat, dog = box(x, 5), box(x, 55, "dog")
    wide = [box(x, 5, width=32), box(x, 55, "dog", width=32)]
    return *[[cat, dog]] * 3, [cat], [cat, dog, box(75, 5)], [cat, box(x, 55)], wide


def test_each_fault_is_counted_and_named():
    found = report(PETS, *map(team, range(60)), project=3)
    people, clean = by_id(found), dict.fromkeys(["misses", "invents", "mislabels", "loose"], 0)
    assert faults(people[1]) == clean
    assert faults(people[4]) == clean | {"misses": 0.5}
    assert faults(people[5]) == clean | {"invents": 0.33}
    assert faults(people[6]) == clean | {"mislabels": 0.5}
    assert faults(people[7]) == clean | {"loose": 0.38}
    assert sorted(flags_of(found)) == [4, 5, 6, 7]
    assert flags_of(found)[6][0].endswith("most often “cat” for “dog”")
    missing = "Annotator 4 misses 50% of the regions, where <1% is usual"
    assert missing in titles(found)
    assert [title.split()[1] for title in titles(found) if "usual" in title] == list("4567")
    (question,) = found.questions
    assert (question.confused.rows[0].classes, question.confused.rows[0].votes) == (
        ("cat", "dog"),
        60,
    )
    assert question.agreement.marks.f1_without_flagged == 1
    assert question.agreement.alpha_without_flagged.value == 1


def test_ground_truth_outweighs_the_others_and_earns_its_author_nothing():
    both = [box(5, 5), box(50, 50)]
    votes = both[:1], both[:1], both, annotation(4, both, ground_truth=True)
    people = by_id(report(PETS, *[votes] * 20))
    assert (faults(people[1])["misses"], faults(people[3])["invents"]) == (0.5, 0)
    assert (people[4].judged, people[4].f1) == (0, None)


def test_of_two_annotators_either_may_be_right():
    found = report(PETS, *[([box(n, 5), box(n, 55)], [box(n, 5)]) for n in range(60)])
    misses = by_id(found)[2].faults["misses"]
    assert (misses.low, flags_of(found)) == (0, {})
    assert 0 < misses.value < 0.5 < misses.high


def with_a_colleague_who(habit, overlap):
    """The rates and flags of a simulated team of three. All slip, and the third has a habit."""
    rng, rows = np.random.default_rng(0), []
    for n in range(300):
        row = []
        for who in sorted({1, 2, 3} - {n % 3 + 1 if overlap == 2 else 0}):
            own = {"misses": 0.03, "invents": 0.03, "mislabels": 0.03, "loose": 0.2}
            own |= habit if who == 3 else {}
            boxes = [
                box(x + rng.normal(0, own["loose"]), 5, ["cat", "dog"][is_dog ^ is_swapped])
                for x, is_dog in ((8, False), (38, True), (68, n % 2 == 0))
                for is_swapped in [bool(rng.random() < own["mislabels"])]
                if rng.random() > own["misses"]
            ]
            boxes += [box(x, 55) for x in (5, 70) if who == 3 and rng.random() < own["invents"]]
            row.append(annotation(who, boxes))
        rows.append(row)
    found = report(PETS, *rows)
    return {who: faults(person) for who, person in by_id(found).items()}, flags_of(found)


@pytest.mark.parametrize("overlap", [2, 3])
@pytest.mark.parametrize(
    "habit",
    [{"mislabels": 0.4}, {"mislabels": 1}, {"misses": 0.5}, {"invents": 0.9}, {"loose": 3}],
    ids=str,
)
def test_careful_people_are_not_charged_with_a_colleagues_habit(habit, overlap):
    rates, flags = with_a_colleague_who(habit, overlap)
    (fault,) = habit
    assert max(*rates[1].values(), *rates[2].values()) <= 0.08
    assert rates[3][fault] >= 0.15
    assert list(flags) == [3]


@pytest.mark.parametrize(
    "rows", [[([], [])] * 3, [([box(5, 5)],)] * 3, [([box(5, 5)], [])], [([box(5, 5)],), ([], [])]]
)
def test_projects_with_next_to_nothing(rows):
    (question,) = rendered(report(PETS, *rows))["questions"]
    assert question["agreement"]["alpha"] is None
    assert all(annotator["too_little_data"] for annotator in question["annotators"])


@pytest.mark.parametrize("name", SAMPLES)
def test_every_shape_is_sketched(name):
    sample = SAMPLES[name]
    votes = sample.result(), sample.result(), sample.result(label="Dog"), []
    other = sample.result(1), sample.result(1)
    found = report(sample.config, votes, other, data=sample.data)
    lines = sketch_of(found).lines.rows
    standings = [[part.standing for part in line.parts if part.standing] for line in lines]
    assert standings == [["agreed"]] * 3 + [["relabelled"], ["missed"]]
    assert lines[3].summary == "1 labelled differently (“Dog” for “Cat”)"
    assert "not at hand" not in sketch_of(found).caption
    assert rendered(found)["questions"][0]["agreement"]["marks"]["f1"]["value"] > 0


def test_a_box_keeps_its_place_and_the_image_its_proportions():
    wide = box(10, 20, width=80, height=50)
    sketch = sketch_of(report(PETS, ([wide], [wide], [])))
    (outline,) = sketch.lines.rows[0].parts
    assert (sketch.frame, outline.path) == ((400, 200), "M360 40 360 140 40 140 40 40z")


def test_nested_spans_are_shown_in_their_text():
    both = [span("New York", "Place"), span("New York City", "Place")]
    lines = sketch_of(report(NAMES, (both, both, [*both, span("York", "Person")]))).lines.rows
    assert "".join(piece.text for piece in lines[3].parts) == TEXT
    assert marked(lines[3]) == [
        ("New ", "agreed"),
        ("York", "extra", "Place", "Person"),
        (" City", "agreed", "Place"),
    ]


def test_a_link_to_the_text_is_not_taken_for_it():
    config = NAMES.replace('value="$text"', 'value="$text" valueType="url"')
    votes = [[at(4, 9, text="Grace")]] * 2
    sketch = sketch_of(report(config, (*votes, []), data={"text": "/data/upload/1/story.txt"}))
    assert "".join(piece.text for piece in sketch.lines.rows[0].parts) == " … Grace"
    assert "not at hand" in sketch.caption


def test_a_long_text_is_cut_to_the_dispute():
    text = "Ada met her. " * 40_000
    names = [at(13 * n, 13 * n + 3) for n in range(0, 40_000, 40)]
    found = report(NAMES, (names, names, names[:700] + names[701:]), data={"text": text})
    assert ("Ada", "missed") in marked(sketch_of(found).lines.rows[3])
    assert len(render_html(found)) < 50_000


def test_a_crowded_image_is_cut_to_the_dispute():
    crowd = [box(n % 50 * 2, n // 50 * 2.5, width=1.5, height=2) for n in range(2000)]
    found = report(PETS, (*[crowd] * 2, crowd[:1234] + crowd[1235:]))
    assert [part.standing for part in sketch_of(found).lines.rows[3].parts].count("missed") == 1
    assert "Of the 2,000 places that anybody marked, 30 are shown" in sketch_of(found).caption
    assert len(render_html(found)) < 60_000


def test_per_region_answers_are_counted_in_regions():
    coat = choices("coat", "short", "long", toName="image", perRegion="true")
    config = on_image(BOXES, coat, '<Number name="age" toName="image" perRegion="true"/>')

    def vote(second):
        cat, dog = box(5, 5), box(50, 50, "dog")
        answers = said_of(cat, "coat", "choices", ["short"]), said_of(cat, "age", "number", 3)
        return [cat, dog, *answers, said_of(dog, "coat", "choices", [second])]

    found = report(config, *[(vote("long"), vote("long"), vote("short"))] * 10)
    _, coats, ages = found.questions
    assert (coats.unit, coats.items, coats.agreement.unanimous) == ("region", 20, 10)
    row = coats.disputed.rows[0]
    assert (row.item, row.about, row.label) == ("thing-2", "dog x=50 y=50 w=20 h=30", "long")
    assert "Annotator 3 answers “short” on every region" in titles(found)
    assert (ages.measure, rendered(found)["questions"][2]["unit"]) == ("gap", "region")


def test_relations_agree_by_f1_among_those_who_marked_both_ends():
    ada, grace, paris = span("Ada", "Person"), span("Grace", "Person"), span("Paris", "Place")
    met, went = link(ada, grace, "met"), link(ada, paris, "visited")
    full = [ada, grace, paris, met, went]
    found = report(NAMES, *[(full, full, full[:-1], [ada, grace, met])] * 30)
    relations = found.questions[1]
    # "met" matches in 6 pairs. "visited" matches in 1, and is alone in 2.
    assert relations.agreement.marks.f1.value == 14 / 16
    assert relations.agreement.alpha is None
    people = {annotator.id: faults(annotator) for annotator in relations.annotators}
    assert (people[3]["misses"], people[4]["misses"], "loose" in people[3]) == (0.5, 0, False)
    assert relations.disputed.rows[0].about == 'Person 0-3 "Ada" and Place 46-51 "Paris"'
    (finding,) = (finding for finding in found.attention if finding.question == "relations")
    assert finding.title.startswith("Annotator 3 misses 50% of the relations")
    assert rendered(found)["questions"][1]["unit"] == "pair"


@pytest.mark.parametrize(
    ("fault", "labels"), [("mislabels", ["visited", "met"]), ("misses", ["met"])]
)
def test_careful_people_are_not_charged_with_a_colleagues_relations(fault, labels):
    ada, *others = span("Ada", "Person"), span("Grace", "Person"), span("Paris", "Place")

    def linked(names):
        return [ada, *others, *(link(ada, *end) for end in zip(others, names, strict=False))]

    results = {1: linked(["met", "visited"]), 2: linked(["met", "visited"]), 3: linked(labels)}
    pairs = [(1, 2), (1, 3), (2, 3)] * 40
    found = report(NAMES, *([annotation(who, results[who]) for who in pair] for pair in pairs))
    people = {annotator.id: annotator for annotator in found.questions[1].annotators}
    assert max(*faults(people[1]).values(), *faults(people[2]).values()) <= 0.05
    assert [flag.kind for flag in people[3].flags] == [fault]


def test_in_a_browser_text_stays_text_and_nothing_runs_off_a_phone(browser, tmp_path):
    objects = '<Image name="image" value="$image"/><Audio name="audio" value="$audio"/>'
    option = '<Label value="{}"/>'.format(MARKUP.replace("<", "&lt;").replace('"', "&quot;"))
    sound = '<Labels name="sound" toName="audio"><Label value="Person"/></Labels>'
    config = on_text(objects, BOXES, sound).replace('"/><Label ', f'"/>{option}<Label ')
    config = config.replace('"Person"/></Labels>', f'"Person"/>{option}</Labels>')

    def vote(label):
        heard = {**at(1, 2, label), "from_name": "sound", "to_name": "audio"}
        return [at(0, 20, label), box(5, 5, label.replace("Person", "cat")), heard]

    votes = vote(MARKUP), vote(MARKUP), vote("Person")
    found = report(config, votes, data={"text": MARKUP * 9}, names={1: MARKUP * 3})
    path = tmp_path / "report.html"
    path.write_text(render_html(found), encoding="utf-8")
    events = []
    with browser.new_page(viewport={"width": 360, "height": 800}) as page:
        for kind in ("request", "console", "pageerror", "dialog"):
            page.on(kind, lambda event: events.append(event))
        page.goto(path.as_uri())
        page.evaluate(UNFOLD)
        for medium in ("text", "time", "image"):
            assert MARKUP[:25] in page.locator(f".on-{medium} figure").first.text_content()
        assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)
        assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert [event.url for event in events] == [path.as_uri()]


def test_a_projects_spans_are_shown_in_their_text(live, tmp_path):
    project = live.project(NAMES)
    votes = [span("Grace", "Person")], [span("Grace", "Person")], []
    annotations = [live.annotation(n, result) for n, result in enumerate(votes, 1)]
    live.add_tasks(project, [{"data": {"text": TEXT}, "annotations": annotations}])
    live.run("report", "--project", project, "--output", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert 'Ada met <mark class="missed">Grace</mark> in New York' in page


def test_masks_on_images_of_different_sizes():
    sample = SAMPLES["brush"]
    small = {"original_width": 20, "original_height": 10}
    dot = sample.items(mask_fields(np.ones((10, 20), bool)) | small)
    found = report(sample.config, [sample.result()] * 2, [dot] * 2, data=sample.data)
    assert found.questions[0].agreement.alpha.value == 1


@pytest.mark.parametrize(
    ("other", "advice"),
    [(box(5, 5, "dog"), "how to mark and label"), (box(60, 60), "what is to be marked")],
)
def test_low_agreement_is_put_down_to_its_cause(other, advice):
    finding = report(PETS, *[([box(5, 5)], [other])] * 5).attention[0]
    assert (finding.title, advice in finding.advice) == ("Agreement is low", True)


def test_a_project_without_any_region_says_so():
    assert titles(report(PETS, *[([], [])] * 3)) == ["Nobody has marked a region"]
