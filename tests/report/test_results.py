"""``report --by``: results for each value of a data field."""

import json

import numpy as np
import pytest
from scipy import special
from statsmodels.api import Logit

from benchmarks.confidence.result_intervals import Study, coverage
from ls_misc.engine.quality.bradley_terry import BradleyTerry
from ls_misc.engine.quality.scores import Scores, shares_by
from ls_misc.report.grouping import MAX_VALUES
from tests.live import run

KEYS = {"pairwise": "selected"}
MARKUP = "</td><img src=x onerror=alert(1)>{{7*7}}"


def result_item(kind, value):
    value = {KEYS.get(kind, kind): value}
    return [{"from_name": "q", "to_name": "text", "type": kind, "value": value}]


@pytest.fixture
def report(tmp_path):
    """Report on an export, whose tasks are each ``(data, vote, vote, ...)``."""

    def report(kind, tasks, *by, ok=True, output="report.json"):
        records = [
            {
                "id": task,
                "data": data,
                "annotations": [
                    {"id": task * 10 + n, "completed_by": n, "result": result_item(kind, vote)}
                    for n, vote in enumerate(votes, 1)
                ],
            }
            for task, (data, *votes) in enumerate(tasks, 1)
        ]
        (export := tmp_path / "export.json").write_text(json.dumps(records))
        options = [word for field in by for word in ("--by", field)]
        ran = run(
            "report", export, *options, "--method", "mv", "--output", tmp_path / output, ok=ok
        )
        if not ok:
            return ran.stderr
        text = (tmp_path / output).read_text("utf-8")
        return json.loads(text)["results"][0] if output.endswith("json") else text, ran.stdout

    return report


def duels(left, right, left_wins, right_wins):
    winners = ["left"] * left_wins + ["right"] * right_wins
    return [({"a": left, "b": right}, winner, winner) for winner in winners]


def both_ways(first, second, wins, losses):
    return duels(first, second, wins, losses) + duels(second, first, losses, wins)


def contestants(result):
    return {one["name"]: one for one in result["ranking"]["contestants"]}


def test_ratings_give_a_mean_for_each_value_whatever_its_type(report):
    values = [(7, 5), ("7", 4), (7.0, 3), (True, 2), (["x"], 1), (None, 1), (" ", 1)]
    tasks = [({"meta": {"model": value}}, stars, stars) for value, stars in values]
    result, said = report("rating", [*tasks, ({}, 1, 1)], "meta.model")
    found = [(*g["values"], g["tasks"], g["mean"]["value"]) for g in result["groups"]["rows"]]
    assert found == [("7", 3, 4), ("true", 1, 2), ('["x"]', 1, 1)]
    assert all(g["mean"]["high"] - g["mean"]["low"] > 2 for g in result["groups"]["rows"])
    assert "  7: mean 4.00 (" in said
    assert "Left out: 3 tasks without meta.model." in said


@pytest.mark.parametrize(
    ("kind", "votes", "mean", "shares"),
    [
        ("choices", [(["a"], ["a"]), (["a"], ["b"])], None, {"a": 0.75, "b": 0.25}),
        ("choices", [(["a", "b"], ["a", "b"]), (["a"], ["a", "b"])], None, {"a": 1, "b": 0.75}),
        ("choices", [(["10"], ["10"]), (["2"], ["2"])], 6, {"2": 0.5, "10": 0.5}),
        ("pairwise", [("left", "left"), ("left", "left")], None, {"left": 1, "right": 0}),
        ("number", [(0.5, 0.5), (-2, -2)], -0.75, {}),
    ],
)
def test_each_kind_has_its_figures_and_a_tie_is_shared(report, kind, votes, mean, shares):
    tasks = [({"model": "m"}, *pair) for pair in votes]
    result, _ = report(kind, tasks, "model")
    (group,) = result["groups"]["rows"]
    found = dict(zip(result["classes"]["rows"], group["shares"], strict=True))
    assert {name: share["value"] for name, share in found.items()} == shares
    assert (group["mean"] and group["mean"]["value"]) == mean
    assert "Result by model" in report(kind, tasks, "model", output="report.html")[0]


def test_two_fields_cross_where_the_question_is_no_contest(report):
    tasks = [({"a": a, "b": b}, 3, 3) for a in "xy" for b in "uv"]
    result, _ = report("rating", tasks, "a", "b")
    assert ["".join(g["values"]) for g in result["groups"]["rows"]] == ["xu", "xv", "yu", "yv"]


def test_a_ranking_allows_for_the_opponents_met(report):
    """``mid`` wins most often, but mostly met the weakest."""
    tasks = both_ways("top", "mid", 14, 6) + both_ways("mid", "low", 90, 10)
    tasks += [({"a": "top", "b": "mid"}, "left", "right"), *duels("low", "low", 1, 1)]
    result, said = report("pairwise", tasks, "a", "b")
    found = contestants(result)
    assert [(name, c["best_rank"], c["worst_rank"]) for name, c in found.items()] == [
        ("top", 1, 1),
        ("mid", 2, 2),
        ("low", 3, 3),
    ]
    assert found["top"]["win_rate"]["value"] == pytest.approx(28.5 / 41, abs=1e-5)
    assert found["mid"]["win_rate"]["value"] > found["top"]["win_rate"]["value"]
    assert (found["low"]["comparisons"], result["ranking"]["ties"]) == (200, 1)
    assert result["ranking"]["head_to_head"]["win_rates"][2] == [None, 0.1, None]
    assert "On 2 tasks a contestant met itself" in said
    assert len(result["notes"]) == 1


def test_a_liking_for_the_left_is_told_from_strength(report):
    result, said = report("pairwise", duels("x", "y", 160, 40) + duels("y", "x", 32, 8), "a", "b")
    assert "Annotators favour the left: between equals it wins 80%" in said
    assert contestants(result)["x"]["rating"]["value"] == pytest.approx(1000, abs=2)


def test_fixed_sides_unbeaten_contestants_and_separate_leagues_are_pointed_out(report):
    tasks = duels("x", "y", 20, 0) + duels("y", "z", 12, 8) + duels("u", "v", 3, 7)
    result, said = report("pairwise", tasks, "a", "b")
    found = contestants(result)
    assert [name + str(c["league"]) for name, c in found.items()] == ["x1", "y1", "z1", "v2", "u2"]
    assert found["x"]["rating"]["high"] is None
    assert found["x"]["rating"]["low"] > 1000
    assert round(found["u"]["rating"]["value"] + found["v"]["rating"]["value"]) == 2000
    assert result["ranking"]["left_wins_between_equals"] is None
    for note in ("2 leagues", "do not change sides", "“x” never lost"):
        assert note in said


def test_values_stay_text(report):
    tasks = both_ways(MARKUP, "two\nlines\x1b[2J", 3, 0) + both_ways(MARKUP, "long" * 500, 2, 1)
    for by in (["a"], ["a", "b"]):
        page, said = report("pairwise", tasks, *by, output="report.html")
        assert "<img" not in page
        assert "&lt;img src=x onerror=alert(1)&gt;{{7*7}}" in page
        assert "long" * 101 not in page
        assert "  two lines\\x1b[2J: " in said


@pytest.mark.parametrize(
    ("kind", "vote", "by", "message"),
    [
        ("rating", 3, ["modle"], "No task has a value for --by modle. The fields are: n, model, "),
        ("rating", 3, ["n"], f"more than {MAX_VALUES} values"),
        ("rating", 3, ["model", "model"], "two different ones"),
        ("rating", 3, ["model", "twin", "n"], "two different ones"),
        ("pairwise", "left", ["model", "twin"], "equal on every task"),
        ("taxonomy", [["a", "b"]], ["model"], "needs a Pairwise, Rating, Number or Choices"),
    ],
)
def test_mistakes_are_refused(report, kind, vote, by, message):
    tasks = [({"n": n, "model": "m", "twin": "m"}, vote) for n in range(MAX_VALUES + 1)]
    assert message in report(kind, tasks, *by, ok=False)


def test_a_table_has_no_task_data(tmp_path):
    (table := tmp_path / "votes.csv").write_text("task,annotator,label\n1,u1,cat\n1,u2,cat\n")
    refusal = run("report", table, "--by", "model", "--output", "-", ok=False).stderr
    assert "task data of a project or of a Label Studio export" in refusal


def test_a_projects_fields_are_checked_before_it_is_pulled(live, tmp_path):
    project = live.project(
        '<View><Text name="text" value="$text"/><Text name="other" value="$other"/>'
        '<Pairwise name="q" toName="text,other"/></View>'
    )
    tasks = [
        {
            "data": {"text": "Yes", "other": "No", "a": data["a"], "meta": {"b": data["b"]}},
            "annotations": [
                live.annotation(n, result_item("pairwise", vote)) for n, vote in enumerate(votes, 1)
            ],
        }
        for data, *votes in both_ways("x", "y", 3, 1)
    ]
    live.add_tasks(project, tasks)
    command = "report", "--project", project, "--output", tmp_path / "report.html", "--by", "a"
    refusal = live.run(*command, "--by", "b", ok=False).stderr
    assert "meta" in refusal.partition("The fields are")[2]
    assert "Reading project" not in refusal
    (result,) = live.json(*command, "--by", "meta.b")["results"]
    assert contestants(result)["x"]["win_rate"]["value"] == 0.75


def test_strengths_and_their_intervals_match_logistic_regression():
    rng, strengths = np.random.default_rng(0), np.array([0.8, 0.1, -0.9])
    left, right = rng.integers(3, size=(2, 3000))
    won = 1.0 * (rng.random(3000) < special.expit(strengths[left] - strengths[right] + 0.4))
    coding = np.array([[1, 0], [0, 1], [-1, -1]])
    peer = Logit(won, np.column_stack([coding[left] - coding[right], np.ones(3000)])).fit(disp=0)
    found = np.array(BradleyTerry(left, right, Scores.of_class(won, won), 3).strengths()[:3])
    np.testing.assert_allclose(found[:, [0, 1, 3]], [peer.params, *peer.conf_int().T], atol=1e-3)


def test_much_doubt_leaves_a_clear_winner_ahead():
    won, sides = 1.0 * (np.arange(300) < 220), np.zeros(300, np.int64)
    found = BradleyTerry(sides, sides + 1, Scores.of_class(won, 0.25 + won / 2), 2).strengths()
    assert 0 < found.low[0] < found.value[0] < found.high[0] - 1


def test_the_items_of_a_task_count_as_one():
    def interval(copies):
        given, tasks = np.repeat([1.0, 0, 1, 1], copies), np.repeat(np.arange(4), copies)
        return shares_by(0 * tasks, tasks, Scores.of_class(given, given), 1)

    np.testing.assert_allclose(interval(10), interval(1))


def test_intervals_hold_the_truth_where_taking_the_consensus_as_right_does_not():
    held, widths = coverage(Study(2000, 3, 0.8, "ds-shrunk", np.random.default_rng(0)), repeats=8)
    assert held.pop("plain share") < 0.6
    assert min(held.values()) >= 0.85
    assert widths["share"] < 0.25
