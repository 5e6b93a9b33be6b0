"""Comparisons of two answers, as training data and as a leaderboard."""

import json

import pytest

from ls_misc.questions.kinds.single_choice import SingleChoice
from ls_misc.questions.sides import sides_of
from tests.live import run
from tests.output.test_loaders import load_dataset
from tests.questions.helpers import annotation

DATA = {"ask": "Why?", "answer_a": "Because.", "answer_b": "No.", "model_a": "x", "model_b": "y"}
PAIRWISE = '<Pairwise name="best" toName="one, other"/>'
A, TIE, B = "Response A", "About the same", "Response B"


def choices(*options, name="best"):
    listed = "".join(f"<Choice {o}/>" if "=" in o else f'<Choice value="{o}"/>' for o in options)
    return f'<Choices name="{name}" toName="ask">{listed}</Choices>'


def config(*controls, one="answer_a", other="answer_b"):
    texts = {"ask": "ask", "one": one, "other": other}
    shown = "".join(f'<Text name="{name}" value="${field}"/>' for name, field in texts.items())
    return f"<View>{shown}{''.join(controls)}</View>"


def picked(vote):
    is_pairwise = vote in ("left", "right")
    kind, value = (
        ("pairwise", {"selected": vote}) if is_pairwise else ("choices", {"choices": [vote]})
    )
    return [{"from_name": "best", "to_name": "ask", "type": kind, "value": value}]


@pytest.fixture
def command(tmp_path):
    """Run a command on tasks that are each ``(data, result, result, ...)``."""

    def command(name, markup, tasks, *options, ok=True):
        export = [
            {"id": n, "data": data, "annotations": [annotation(*v) for v in enumerate(votes, 1)]}
            for n, (data, *votes) in enumerate(tasks, 1)
        ]
        (tmp_path / "in.json").write_text(json.dumps(export))
        if markup:
            (tmp_path / "config.xml").write_text(markup)
            options = *options, "--label-config", tmp_path / "config.xml"
        output = tmp_path / "out.json"
        ran = run(name, tmp_path / "in.json", "--method", "mv", "-o", output, *options, ok=ok)
        return output, ran.output

    return command


@pytest.fixture
def preferences(command):
    def preferences(markup, *votes, data=DATA, options=(), ok=True):
        tasks = [(data, *map(picked, on_task)) for on_task in votes]
        path, said = command("aggregate", markup, tasks, "--format", "preferences", *options, ok=ok)
        return list(map(json.loads, path.read_text().splitlines())) if ok else said

    return preferences


def texts(rows):
    return [(row["prompt"], row["chosen"], row["rejected"]) for row in rows]


@pytest.mark.parametrize(
    ("options", "sides"),
    [
        ("A|tie|B", "A tie B"),
        ("model_b|model_a|tie (bothbad)|It's a tie", "B A tie tie"),
        ("A is much better|A is better than B|A = B|B>A|Prefer the second one", "A A tie B B"),
        ("Answer 1|Answer 2|No preference", "A B tie"),
        *((unclear, "") for unclear in ("1|2", "A|B|C", "A is worse|B is worse", "A|tie")),
        *(
            (unclear, "")
            for unclear in ("Type 1|Type 2", "A < B|B < A", "Not A|Not B", "A|B|A, but similar")
        ),
    ],
)
def test_options_are_sides_only_if_they_say_so(options, sides):
    question = SingleChoice(name="best", options=options.split("|"))
    assert list(sides_of(question).values()) == sides.split()


def test_a_choice_gives_the_winner_and_the_split_of_the_vote(command):
    votes = [A, A, A, TIE, B], [B, B], [TIE, TIE, A], [A, B], [A, A]
    tasks = [({**DATA, "n": n}, *map(picked, on_task)) for n, on_task in enumerate(votes)]
    tasks[-1][0]["answer_b"] = None
    path, said = command("aggregate", config(choices(A, TIE, B)), tasks, "--format", "preferences")
    first, second = load_dataset(path)
    assert first == {
        "prompt": "Why?",
        "chosen": "Because.",
        "rejected": "No.",
        "task": 1,
        "confidence": 0.6,
        "status": "consensus",
        "votes_chosen": 3,
        "votes_rejected": 1,
        "votes_tie": 1,
    }
    assert (second["chosen"], second["votes_chosen"]) == ("No.", 2)
    assert "2 answers with no winner; 1 answer on a task that lacks" in said


def test_pairwise_takes_its_sides_from_the_config_and_not_from_their_names(preferences):
    swapped = config(PAIRWISE, one="answer_b", other="answer_a")
    assert texts(preferences(swapped, ["left"])) == [("Why?", "No.", "Because.")]
    assert "--label-config" in preferences(None, ["left"], ok=False)
    rows = preferences(None, ["right"], options=["--fields", ",answer_b,answer_a"])
    assert texts(rows) == [("", "Because.", "No.")]


def test_without_a_config_the_names_must_leave_no_doubt(preferences):
    assert "which field is the prompt" in preferences(None, [A], [B], ok=False)
    rows = preferences(None, [A], [B], data={**DATA, "prompt": [{"role": "user"}]})
    assert texts(rows)[1] == ([{"role": "user"}], "No.", "Because.")
    data = {**DATA, "prompt": "Why?", "source_a": "web", "source_b": "book"}
    assert "which two fields" in preferences(None, [A], [B], data=data, ok=False)


@pytest.mark.parametrize(
    ("markup", "problem"),
    [
        (config(choices(A, B), one="answer_b", other="answer_a"), "which is A"),
        (config(choices(A, B), '<Text name="more" value="$context"/>'), "is the prompt"),
    ],
)
def test_a_doubt_about_the_fields_is_refused_with_the_fix(preferences, markup, problem):
    refusal = preferences(markup, [B], ok=False)
    assert problem in refusal
    assert "--fields PROMPT,A,B" in refusal
    rows = preferences(markup, [B], options=["--fields", "ask,answer_a,answer_b"])
    assert texts(rows) == [("Why?", "No.", "Because.")]
    for fields, fault in ("ask,answer_a,typo", "a value for typo"), ("a,b", "two different"):
        assert fault in preferences(markup, [B], options=["--fields", fields], ok=False)


def test_unclear_options_are_refused_with_a_fix_that_works(preferences):
    votes, expected = (
        (["Top"], ["Below"]),
        [("Why?", "Because.", "No."), ("Why?", "No.", "Because.")],
    )
    assert "aliases" in preferences(config(choices("Top", "Below")), *votes, ok=False)
    aliased = config(choices('value="Top" alias="A"', 'value="Below" alias="B"'))
    assert texts(preferences(aliased, *votes)) == expected
    options = "--map-label", "Top=A", "--map-label", "Below=B"
    assert (
        texts(preferences(None, *votes, data={**DATA, "prompt": "Why?"}, options=options))
        == expected
    )
    from_data = config(choices('value="$answer_a" alias="A"', 'value="$answer_b" alias="B"'))
    votes = ["Because."], ["No."]
    assert "aliases" in preferences(config(choices("$answer_a", "$answer_b")), *votes, ok=False)
    assert texts(preferences(from_data, *votes)) == expected


def results(command, markup, tasks, *fields):
    path, _ = command("report", markup, tasks, *(word for f in fields for word in ("--by", f)))
    return json.loads(path.read_text())["results"]


def test_a_choice_ranks_the_models_as_pairwise_does(command):
    duels = (
        [("x", "y", 0)] * 5 + [("y", "x", 1)] * 3 + [("y", "z", 0), ("z", "y", 0), ("x", "z", 1)]
    )

    def ranking(control, options, *fields, more=()):
        tasks = [({"model_a": a, "model_b": b}, picked(options[n])) for a, b, n in [*duels, *more]]
        return results(command, config(control), tasks, *fields)[0]["ranking"]

    def win_rates(found):
        return {one["name"]: one["win_rate"]["value"] for one in found["contestants"]}

    pairwise = ranking(PAIRWISE, ["left", "right"], "model_a", "model_b")
    assert ranking(choices(A, B), [A, B], "model_a", "model_b") == pairwise
    assert ranking(choices(A, B), [A, B], "model_b", "model_a") == pairwise
    tied = ranking(choices(A, TIE, B), [A, B, TIE], "model_a", "model_b", more=[("x", "z", 2)])
    assert (tied["ties"], win_rates(tied)["x"]) == (1, 0.85)


def test_classes_called_a_and_b_are_no_contest_between_other_fields(command):
    tasks = [({"site": "north", "day": day}, picked("A")) for day in ("Monday", "Tuesday")]
    (result,) = results(command, config(choices("A", "B")), tasks, "site", "day")
    assert (result["ranking"], result["groups"]["total"]) == (None, 2)


@pytest.mark.parametrize(
    ("names", "objects", "is_pooled"),
    [
        ("stars_a stars_b", "ask ask", True),
        ("stars1 stars2", "answer1 answer2", True),
        ("good fine", "left right", True),
        ("q1 q2", "ask ask", False),
        ("stars_a stars_b", "right left", False),
    ],
)
def test_ratings_of_the_two_sides_are_pooled_by_model(command, names, objects, is_pooled):
    def rated(*stars):
        found = zip(names.split(), objects.split(), stars, strict=True)
        return [
            {"from_name": name, "to_name": on, "type": "rating", "value": {"rating": n}}
            for name, on, n in found
        ]

    duels = ("x", "y", 5, 1), ("y", "x", 2, 4), ("x", "z", 3, 3)
    tasks = [({"model_a": a, "model_b": b}, rated(*stars)) for a, b, *stars in duels]
    found = results(command, None, tasks, "model_a", "model_b")
    assert len(found) == (1 if is_pooled else 2)
    if is_pooled:
        rows = [(*g["values"], g["tasks"], g["mean"]["value"]) for g in found[0]["groups"]["rows"]]
        assert rows == [("x", 3, 4), ("z", 1, 3), ("y", 2, 1.5)]


def test_a_project_gives_preferences_and_a_page_with_both_results(live, tmp_path):
    stars = {"stars_a": "one", "stars_b": "other"}
    ratings = (f'<Rating name="{name}" toName="{on}"/>' for name, on in stars.items())
    project = live.project(config(choices(A, TIE, B), *ratings))
    rated = [
        {"from_name": name, "to_name": on, "type": "rating", "value": {"rating": len(on)}}
        for name, on in stars.items()
    ]
    annotations = [live.annotation(who, [*picked(B), *rated]) for who in (1, 2)]
    live.add_tasks(project, [{"data": DATA, "annotations": annotations}])
    rows = live.run("export", "--project", project, "--format", "preferences", "--output", "-")
    assert texts([json.loads(rows.stdout)]) == [("Why?", "No.", "Because.")]
    by = "--by", "model_a", "--by", "model_b"
    said = live.run("report", "--project", project, *by, "--output", tmp_path / "a.html").stdout
    assert "y: rating" in said
    assert "y: mean 5.00" in said
    assert "stars_a and stars_b are pooled" in (tmp_path / "a.html").read_text(encoding="utf-8")
