"""``report --annotator``: a page to hand to one person."""

import json
import re
import time

import pytest

import ls_misc
from ls_misc.demo.server import ADMIN
from ls_misc.records.tasks import SAME_MOMENT
from tests.live import OVERLAP_OF_2, choice, run
from tests.questions import every_kind
from tests.questions.helpers import PETS, annotation, choices, item, moment, view

DAY = 86_400
SPANS = view('<Labels name="who" toName="text"><Label value="PER"/><Label value="ORG"/></Labels>')
TEXT = "Dr Ada Byron met Alan Turing at Bell Labs in May"


@pytest.fixture(autouse=True)
def _in_own_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def export(tmp_path, config, tasks, data=None):
    """Write an export with a task a day. A task lists the results of annotators 1, 2 and so on."""
    entries = [
        {
            "id": number,
            "data": data or {"text": f"Pet {number}"},
            "annotations": [
                one if isinstance(one, dict) else annotation(who, one, at=number * DAY)
                for who, one in enumerate(
                    results.split() if isinstance(results, str) else results, 1
                )
            ],
        }
        for number, results in enumerate(tasks, 1)
    ]
    (tmp_path / "config.xml").write_text(config)
    (tmp_path / "export.json").write_text(json.dumps(entries))
    return ["export.json", "--label-config", "config.xml"]


def feedback(*arguments, who=1, runner=run):
    """The feedback's JSON, with its page under ``page``."""
    arguments = ["report", *arguments, "--annotator", who, "--output"]
    runner(*arguments, "feedback.json")
    with open("feedback.json") as file:  # noqa: PTH123
        return {**json.load(file), "page": runner(*arguments, "-").stdout}


def kinds(found, key="mistakes"):
    return {
        one["kind"]: [row["task"] for row in one["examples"]["rows"]] for one in found[key]["rows"]
    }


def span(words, label="PER"):
    start = TEXT.index(words)
    value = {"start": start, "end": start + len(words), "text": words, "labels": [label]}
    return {"id": words, "from_name": "who", "to_name": "text", "type": "labels", "value": value}


AGREED = ["cat cat cat", "dog dog dog", "bird bird bird"] * 10


def test_mistakes_are_grouped_commonest_first_and_toss_ups_are_none(tmp_path):
    wrong = ["bird cat cat", "cat dog dog", "cat dog dog"]
    toss_ups = ["cat dog", "cat dog bird", "cat cat dog dog", "cat cat dog", "cat"]
    found = feedback(*export(tmp_path, PETS, wrong + toss_ups + AGREED))
    assert list(kinds(found).items()) == [
        ("gives “cat” for “dog”", [3, 2]),
        ("gives “bird” for “cat”", [1]),
    ]
    (record,) = found["records"]
    assert (record["match"], record["checked"]) == (30, 33)
    assert [(one["match"], one["checked"]) for one in record["periods"]] == [
        (8, 11),
        (11, 11),
        (11, 11),
    ]
    assert "Pet 3" in found["page"]


def test_a_vote_from_before_the_guideline_changed_is_no_mistake(tmp_path):
    source = export(tmp_path, PETS, ["cat dog dog", *AGREED, "bird dog dog"])
    found = feedback(*source, "--guideline-changed", moment(5 * DAY))
    assert kinds(found) == {"gives “bird” for “dog”": [32]}


def test_an_answer_that_a_colleague_saved_over_is_not_held_against_its_author(tmp_path):
    edited = annotation(1, "cat", edited=60, updated_by=2)
    found = feedback(*export(tmp_path, PETS, [[edited, "dog", "dog"], *AGREED]))
    assert (kinds(found), found["edited"]["rows"]) == ({}, [[1, None]])


def test_a_rubber_stamp_that_was_set_aside_is_still_a_mistake(tmp_path):
    pets = ["cat", "dog", "bird"] * 40
    tasks = [
        {
            "id": number,
            "data": {},
            "predictions": [{"id": number, "model_version": "m", "result": choice(stamped)}],
            "annotations": [
                annotation(who, answer, parent_prediction=number, lead_time=seconds)
                for who, answer, seconds in [
                    (1, stamped, 1),
                    (2, pet, 20),
                    (3, pet, 21),
                    (4, pet, 22),
                ]
            ],
        }
        for number, pet in enumerate(pets, 1)
        for stamped in ["cat" if number % 4 == 0 else pet]
    ]
    (tmp_path / "export.json").write_text(json.dumps(tasks))
    assert "rubber" in run("report", "export.json").stdout
    found = feedback("export.json")
    assert [one["count"] for one in found["mistakes"]["rows"]] == [10, 10]
    assert "rubber" not in json.dumps(found)


def test_regions_are_judged_one_by_one(tmp_path):
    right = [span("Ada Byron"), span("Alan Turing"), span("Bell Labs", "ORG")]
    own = [span("Dr Ada Byron"), span("Bell Labs"), span("May")]
    # The others are split on "met", so that is no mistake either way.
    tasks = [[own, [*right, span("met")], right], *[[right] * 3] * 10]
    found = feedback(*export(tmp_path, SPANS, tasks, {"text": TEXT}))
    assert kinds(found) == {
        "places “PER” differently": [1],
        "misses “PER”": [1],
        "gives “PER” for “ORG”": [1],
        "adds “PER”": [1],
    }
    assert (found["records"][0]["match"], found["records"][0]["checked"]) == (30, 34)
    assert '<mark class="missed">Alan Turing' in found["page"]
    assert not re.search("<mark[^>]*>met", found["page"])


def test_answers_on_regions_and_relations(tmp_path):
    asked = choices("sure", "yes", "no", perRegion="true")
    config = SPANS.replace(
        "</View>", f'{asked}<Relations><Relation value="met"/></Relations></View>'
    )
    ada, alan = span("Ada Byron"), span("Alan Turing")
    link = {"type": "relation", "from_id": ada["id"], "to_id": alan["id"], "labels": ["met"]}

    def answer(word):
        value = {**ada["value"], "choices": [word]}
        return {**ada, "from_name": "sure", "type": "choices", "value": value}

    own, right = [ada, alan, answer("no")], [ada, alan, answer("yes"), link]
    tasks = [[own, right, right], *[[right] * 3] * 10]
    found = feedback(*export(tmp_path, config, tasks, {"text": TEXT}))
    assert kinds(found) == {"gives “no” for “yes”": [1], "misses “-> met”": [1]}


def test_a_person_who_drew_nothing_where_nothing_is(tmp_path):
    tasks = [[[], [], []], [annotation(2, [span("May")])]]
    assert kinds(feedback(*export(tmp_path, SPANS, tasks, {"text": TEXT}))) == {}


def test_a_ranking_has_one_mistake_and_a_date_a_direction(tmp_path):
    config = """<View><List name="text" value="$list"/><Ranker name="rank" toName="text"/>
    <DateTime name="day" toName="text" only="date"/></View>"""

    def result(order, day):
        return [item("rank", "ranker", {"rank": list(order)}), item("day", "datetime", day)]

    tasks = [[result("cba", "2026-03-02"), *[result("bac", "2026-03-01")] * 3]]
    found = feedback(*export(tmp_path, config, tasks, {"list": [{"id": one} for one in "abc"]}))
    assert kinds(found) == {"puts in place 2 what belongs in place 1": [1], "is too late": [1]}


def test_content_disputes_a_lone_vote_without_counting_it(tmp_path):
    words = {"cat": "purrs and meows", "dog": "barks and fetches"}
    pets, slips = ["cat", "dog"] * 201, range(0, 400, 7)
    rows = [f"{n},ann,{pets[n + (n in slips)]},it {words[pets[n]]} {n}" for n in range(400)]
    (tmp_path / "votes.csv").write_text("\n".join(["task,annotator,label,text", *rows]))
    found = feedback("votes.csv", who="ann")
    assert kinds(found, "suspects") == {
        "gives “dog” for “cat”": list(map(str, slips[::2])),
        "gives “cat” for “dog”": list(map(str, slips[1::2])),
    }
    assert (found["records"], kinds(found)) == ([], {})
    assert "it barks and fetches" in found["page"]


def test_the_teams_report_gives_the_command(tmp_path):
    tasks = [
        f"{'bird' if n % 5 < 2 else pet} {pet} {pet} {pet}"
        for n, pet in enumerate(["cat", "dog"] * 60)
    ]
    printed = run("report", *export(tmp_path, PETS, tasks), "--output", "-").stdout
    assert "ls-misc report FILES --annotator 1" in printed


def test_every_kind_of_question_on_a_task(tmp_path):
    first, _, odd = every_kind.RESULTS
    source = export(tmp_path, every_kind.CONFIG, [[odd, first, first, first]], every_kind.DATA)
    found = {(one["question"], one["kind"]) for one in feedback(*source)["mistakes"]["rows"]}
    assert found >= {
        ("tone", "gives “Negative” for “Positive”"),
        ("colours", "gives “Green” for “Blue”"),
        ("flags", "adds “Spam”"),
        ("stars", "gives “5” for “6”"),
        ("weight", "is too high"),
    }


def test_one_word_of_a_long_transcript(tmp_path):
    words = " ".join(f"word{n}" for n in range(40))
    own, right = ([item("said", "textarea", [one])] for one in (words.replace("d7", "d"), words))
    for one in (*own, *right):
        one["value"] = {"text": one["value"]["textarea"]}
    source = export(tmp_path, view('<TextArea name="said" toName="text"/>'), [[own, right, right]])
    assert kinds(feedback(*source)) == {"has other words": [1]}


def test_tracks(tmp_path):
    config = """<View><Video name="video" value="$video"/>
    <VideoRectangle name="box" toName="video"/>
    <Labels name="kind" toName="video"><Label value="car"/></Labels></View>"""

    def track(x):
        box = {"x": x, "y": 10, "width": 10, "height": 10, "rotation": 0, "enabled": True}
        value = {"sequence": [{**box, "frame": 1}, {**box, "frame": 50}], "labels": ["car"]}
        head = {"id": f"t{x}", "from_name": "box", "to_name": "video", "type": "videorectangle"}
        return {**head, "value": {**value, "framesCount": 50}}

    right = [track(10), track(60)]
    tasks = [[right[:1], right, right], *[[right] * 3] * 5]
    found = feedback(*export(tmp_path, config, tasks, {"video": "/a.mp4"}))
    assert kinds(found) == {"misses “car”": [1]}
    assert '<path class="missed"' in found["page"]


def test_no_colleague_is_named_even_by_a_file_or_a_data_field(tmp_path):
    for name, pet in {"ann": "cat", "zorro": "dog", "yvette": "dog"}.items():
        own = [annotation(f"{name}@example.com", pet)]
        task = {"id": 1, "data": {"text": "A pet", "owner": "Zorro"}, "annotations": own}
        (tmp_path / f"{name}.json").write_text(json.dumps([task]))
    found = feedback("zorro.json", "ann.json", "yvette.json", who="ANN@example.com")
    assert kinds(found) == {"gives “cat” for “dog”": [1]}
    assert "A pet" in found["page"]
    assert not re.search("zorro|yvette", json.dumps(found), re.I)


def test_gold_in_files_is_shown_unless_it_may_be_a_honeypot(tmp_path):
    (tmp_path / "gold.csv").write_text("task,label\n1,dog\n")
    votes = "task,annotator,label\n1,ann,cat\n2,bob,dog\n3,cy,dog\n"
    (tmp_path / "votes.csv").write_text(votes)
    source = "votes.csv", "--gold", "gold.csv"
    assert kinds(feedback(*source, who="ann")) == {"gives “cat” for “dog”": ["1"]}
    (tmp_path / "votes.csv").write_text(votes + "1,bob,dog\n")
    found = feedback(*source, who="ann")
    assert (kinds(found), found["records"]) == ({}, [])
    assert "Nothing to compare" in found["page"]


def test_default_name_refusals_and_the_python_call(tmp_path):
    source = export(tmp_path, PETS, ["cat dog dog", *AGREED])
    (tmp_path / "ls-misc.toml").write_text('[report]\noutput = "team.html"\n')
    run("report", *source, "--annotator", 1)
    assert [path.name for path in tmp_path.glob("*.html")] == ["feedback-1.html"]
    assert "Choose from: 1, 2, 3." in run("report", *source, "--annotator", 9, ok=False).stderr
    for option in ["--anonymise"], ["--by", "text"], ["--max-error", 0.1]:
        refused = run("report", *source, "--annotator", 1, *option, ok=False)
        assert "for the team's report" in refused.stderr
    ls_misc.read("export.json").write_report("own.json", annotator=1)
    assert kinds(json.loads((tmp_path / "own.json").read_text())) == {"gives “cat” for “dog”": [1]}


def test_honeypots_and_open_tasks_leave_no_trace(live, tmp_path):
    project, tasks = live.pets("cat dog dog", "bird dog dog", "bird", "dog dog dog", **OVERLAP_OF_2)
    (tmp_path / "gold.csv").write_text(f"task,label\n{tasks[1]},dog\n{tasks[2]},cat\n")
    source = "--project", project, "--gold", "gold.csv"
    (tmp_path / "pots.csv").write_text(f"task,label\n{tasks[1]},dog\n")
    live.run("setup", "--project", project, "--gold", "pots.csv", "--honeypots")
    found = feedback(*source, who="annotator-1@example.com", runner=live.run)
    assert kinds(found) == {"gives “cat” for “dog”": [tasks[0]]}
    assert found["records"][0]["checked"] == 2
    assert f"/projects/{project}/data?task={tasks[0]}" in found["page"]
    assert not re.search("Pet [12]|annotator-[23]|honeypot", json.dumps(found))


@pytest.mark.filterwarnings("ignore:.*no overlap")
def test_a_correction_in_place_shows_the_answer_that_a_sync_saw(live, tmp_path):
    project, tasks = live.pets("cat", "bird", "dog")

    def correct(task):
        (own,) = live.api("GET", f"tasks/{task}/annotations/")
        live.api("PATCH", f"annotations/{own['id']}/", {"result": choice("dog")})

    time.sleep(SAME_MOMENT)  # An edit at the moment of an import would count as part of it.
    correct(tasks[1])
    live.run("sync", "--project", project, "--reviewer", ADMIN)
    correct(tasks[0])
    ls_misc.read(project, url=live.url, api_key=live.token).write_report(
        "own.json", annotator=live.annotator(1)
    )
    text = (tmp_path / "own.json").read_text()
    assert kinds(json.loads(text)) == {"gives “cat” for “dog”": [tasks[0]]}
    assert [task for task, _ in json.loads(text)["edited"]["rows"]] == [tasks[1]]
    assert ADMIN not in text
