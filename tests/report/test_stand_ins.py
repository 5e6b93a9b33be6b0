"""Stand-ins stay the same from run to run, and neither ids nor their order give them away."""

import json
import re
import stat

import pytest

import ls_misc
from benchmarks.common.simulate_prelabels import Person, simulate_team
from ls_misc.quality.stand_ins import StandIns
from tests.decide.prelabelled import raw_tasks
from tests.live import run
from tests.questions.drawn import TEXT, span
from tests.questions.helpers import annotation, ticks

STAND_IN = r"Annotator [A-Z]{4}"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("LS_MISC_STATE_DIR", str(tmp_path / "state"))
    monkeypatch.chdir(tmp_path)
    return tmp_path


def who_is_who(*people):
    votes = [(task, who, "cat") for task in range(3) for who in people]
    return ls_misc.aggregate(votes, "mv").write_report("report.json", anonymise=True)


def test_stand_ins_stay_as_people_come():
    few = who_is_who("quartz", 7)
    assert sorted(few.values()) == ["7", "quartz"]
    assert few.items() < who_is_who("basalt", 7, 3, "quartz").items()


def test_without_the_private_key_they_cannot_be_made_again(folder, monkeypatch):
    ours = who_is_who(1, 2, 3)
    key = folder / "state" / "stand-in-key"
    assert stat.S_IMODE(key.stat().st_mode) == 0o600
    assert key.read_text().strip() not in (folder / "report.json").read_text()
    monkeypatch.setenv("LS_MISC_STATE_DIR", str(folder / "elsewhere"))
    assert ours.items().isdisjoint(who_is_who(1, 2, 3).items())


def test_a_key_that_cannot_be_kept_is_still_secret(folder, caplog):
    (folder / "state").write_text("A file is in the way.")
    assert who_is_who(1, 2).items().isdisjoint(who_is_who(1, 2).items())
    assert "The next run will give people other stand-ins" in caplog.text


def test_no_two_people_of_a_crowd_share_one():
    stand_ins = StandIns("key")
    first, again = ([stand_ins.name("A", str(n), "") for n in range(3000)] for _ in range(2))
    assert len(set(first)) == 3000
    assert first == again


def test_people_are_not_listed_in_the_order_of_their_ids(folder):
    def vote(task, who):
        is_odd = who == 1 + task % 9
        result = ticks(pet="dog" if is_odd or task % 2 else "cat")
        result += [span("Ada", "Place" if is_odd else "Person")]
        return annotation(who, result)

    votes = [[vote(task, who) for who in range(1, 10)] for task in range(18)]
    tasks = [{"id": n, "data": {"text": TEXT}, "annotations": v} for n, v in enumerate(votes, 1)]
    (folder / "export.json").write_text(json.dumps(tasks))
    run("report", "export.json", "--method", "mv", "--anonymise", "--output", "report.json")
    report = json.loads((folder / "report.json").read_text())
    regions, pets = report["questions"]
    lists = [
        [person["name"] for person in report["people"]],
        [annotator["name"] for annotator in regions["annotators"]],
        regions["agreement"]["marks"]["pairs"]["annotators"],
        pets["agreement"]["pairs"]["annotators"],
        regions["disputed"]["rows"][0]["votes"]["rows"][0]["annotators"]["rows"],
        pets["disputed"]["rows"][0]["votes"]["rows"][0]["annotators"]["rows"],
    ]
    assert min(map(len, lists)) >= 8
    assert lists == list(map(sorted, lists))


def test_each_stand_in_has_its_persons_figures(folder):
    def vote(task, who):
        label = "Place" if task % (who + 1) == 0 else "Person"
        return annotation(who, [*ticks(pet=label), span("Ada", label)], lead_time=who)

    votes = [[vote(task, who) for who in range(1, 7) if task > who] for task in range(2, 40)]
    tasks = [{"id": n, "data": {"text": TEXT}, "annotations": v} for n, v in enumerate(votes, 1)]
    (folder / "export.json").write_text(json.dumps(tasks))
    found, path = ls_misc.read("export.json", "ds-shrunk"), folder / "report.json"

    def figures(text):
        report = json.loads(text)
        regions, pets = (question["agreement"] for question in report["questions"])
        maps = [(regions["marks"]["pairs"], "f1"), (pets["pairs"], "kappa")]
        people = report["people"], *(question["annotators"] for question in report["questions"])
        return [
            {
                (one, other): value
                for one, row in zip(pairs["annotators"], pairs[key], strict=True)
                for other, value in zip(pairs["annotators"], row, strict=True)
            }
            for pairs, key in maps
        ] + [{one["name"]: one | {"id": None} for one in rows} for rows in people]

    found.write_report(path)
    named = figures(path.read_text())
    people = found.write_report(path, anonymise=True)
    assert (
        figures(re.sub(STAND_IN, lambda m: f"Annotator {people[m[0]]}", path.read_text())) == named
    )


def test_whoever_stamps_copies_or_rushes_has_one(folder):
    team = [Person(0.8), Person(), Person(stamp=1), Person(guess=0.6), Person()]
    tasks = raw_tasks(simulate_team(team, 0.7, n_tasks=120))
    for task in tasks:
        first, *_, copy = task["annotations"]
        copy |= {"result": first["result"], "parent_annotation": first["id"]}
        for n, one in enumerate(task["annotations"]):
            one["completed_by"] = {"id": 90701 + n, "email": f"quartz{n}@example.com"}
    (folder / "habits.json").write_text(json.dumps(tasks))
    for output in ("report.json", "report.html"):
        run("report", "habits.json", "--anonymise", "--output", output)
        page = (folder / output).read_text(encoding="utf-8")
        assert not re.search(r"quartz|(?<![\d.])9070\d", page)
    assert re.search(f"{STAND_IN} gives the same answer as {STAND_IN}", page)
    assert re.search(f"{STAND_IN} rubber-stamps", page)
    assert page.index("Votes set aside:") < page.index("How far along</h2>")


def test_whoever_has_regions_set_aside_is_not_said_to_lack_data(folder):
    def vote(task, who):
        if who == 3 and task > 30:
            return annotation(who, [span("Ada", "Place")], at=9000 * task, lead_time=1)
        result = [span("Ada", "Person"), span("Paris", "Place")]
        return annotation(who, result, at=9000 * task, lead_time=20)

    tasks = [
        {"id": task, "data": {"text": TEXT}, "annotations": [vote(task, who) for who in (1, 2, 3)]}
        for task in range(4, 61)
    ]
    (folder / "hasty.json").write_text(json.dumps(tasks))
    assert "Discounted: rushed guesses" in run("report", "hasty.json").output
    assert "too little data" not in (folder / "report.html").read_text(encoding="utf-8")
