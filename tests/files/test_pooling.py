"""A file, a project or an install for each annotator. All votes are simulated."""

import json
import re
from datetime import datetime, timedelta

import pytest
from click.testing import CliRunner

from ls_misc.cli import main
from ls_misc.errors import InputError
from ls_misc.files import read_votes
from ls_misc.settings import FileOptions, Rules
from tests.files.samples import as_csv, votes_in, warnings_of
from tests.live import PETS, choice

SAID = {"ann": "cat dog cat", "bob": "cat dog dog", "cy": "dog dog cat"}
TEXTS = ["It purrs.", "It barks.", "It sleeps."]


def export(who, *, user=1, first=1, project=1, texts=TEXTS, said=None, number=None, **data):
    """One person's work. Each is stamped on a day of their own, and ``number`` is its first id."""
    day = datetime(2024, 5, 1 + sum(who.encode()) % 28, microsecond=1234)
    return [
        {
            "id": first + at,
            "project": project,
            "data": {"text": text, **data},
            "annotations": [
                {
                    "id": (number or first) + at,
                    "completed_by": user,
                    "result": choice(answer) if isinstance(answer, str) else answer,
                    "created_at": (day + timedelta(minutes=at)).isoformat(),
                }
            ],
        }
        for at, (text, answer) in enumerate(zip(texts, said or SAID[who].split(), strict=True))
    ]


def installs(**changes):
    return {who: export(who, **changes) for who in SAID}


def projects(*, shared_login=False):
    return {
        who: export(who, user=1 if shared_login else n, first=10 * n - 9, project=n)
        for n, who in enumerate(SAID, 1)
    }


def as_min(tasks):
    def cells(result):
        values = [item["value"] for item in result]
        return {result[0]["from_name"]: values[0].get("choices", [values])[0]} if result else {}

    return [
        {**task["data"], "id": task["id"], **cells(one["result"]), "annotator": one["completed_by"]}
        | {"annotation_id": one["id"], "created_at": one["created_at"]}
        for task in tasks
        for one in task["annotations"]
    ]


def as_sheet(who, tasks=(1, 2, 3), header="id,label"):
    rows = map("{},{}".format, tasks, SAID[who].split())
    return "\n".join([header, *rows])


FORMS = {"json": list, "min": as_min, "csv": lambda tasks: as_csv(as_min(tasks))}


def expected(annotators=SAID, tasks=(1, 2, 3), question="pet"):
    return {
        (question, task, annotator, label)
        for annotator, labels in zip(annotators, SAID.values(), strict=True)
        for task, label in zip(tasks, labels.split(), strict=True)
    }


@pytest.fixture
def save(tmp_path):
    def save(files, form=list):
        paths = [tmp_path / "in" / name for name in files]
        for path, content in zip(paths, files.values(), strict=True):
            content = form(content) if isinstance(content, list) else content
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content if isinstance(content, str) else json.dumps(content))
        return paths

    return save


@pytest.fixture
def pool(save):
    def pool(files, form=list, rules=None, **options):
        return read_votes(save(files, form), rules or Rules(), FileOptions(**options))

    return pool


def run(*arguments):
    return CliRunner().invoke(main, [*map(str, arguments), "--method", "mv"])


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
class TestEveryForm:
    def test_each_install_is_a_person(self, pool, form):
        polls = pool(installs(), form)
        assert votes_in(polls) == expected()
        assert "The annotators are ann, bob, cy" in warnings_of(polls)
        assert "more than once" not in warnings_of(polls)

    def test_projects_are_paired_by_their_data(self, pool, form):
        polls = pool(projects(), form)
        assert votes_in(polls) == expected([1, 2, 3])
        assert "Paired 3 tasks by their data" in warnings_of(polls)

    def test_a_login_that_did_every_project_is_a_person_in_each(self, pool, form):
        assert votes_in(pool(projects(shared_login=True), form)) == expected()

    def test_tasks_in_another_order_are_not_paired_by_id(self, pool, form):
        files = installs() | {"bob": export("bob", texts=TEXTS[::-1], said=["dog", "dog", "cat"])}
        assert votes_in(pool(files, form)) == expected()

    def test_one_id_with_other_data_is_another_task(self, pool, form):
        files = {"ann": export("ann"), "bob": export("bob", texts=["x", "y", "z"])}
        votes = votes_in(pool(files, form, Rules(questions=["pet"])))
        assert {vote[1] for vote in votes} == {1, 2, 3, "1 in bob", "2 in bob", "3 in bob"}

    def test_uploads_are_paired_by_name(self, pool, form):
        files = {
            who: export(who, texts=[f"/data/upload/{n}/{n}{i}abcdef-{i}.jpg" for i in range(3)])
            for n, who in enumerate(SAID)
        }
        assert votes_in(pool(files, form)) == expected()

    def test_the_advice_to_match_on_a_field_works(self, pool, form):
        files = {who: export(who, batch=who) for who in SAID}
        assert "pass --match-on text" in warnings_of(pool(files, form))
        polls = pool(files, form, match_on="text")
        assert votes_in(polls) == expected()
        assert "differ in batch" in warnings_of(polls)

    def test_duplicates_in_one_file_are_paired_when_asked(self, pool, form):
        files = {"all": [task for tasks in projects().values() for task in tasks]}
        polls = pool(files, form, Rules(questions=["pet"]))
        assert len({vote[1] for vote in votes_in(polls)}) == 9
        assert "pass --match-on text" in warnings_of(polls)
        assert votes_in(pool(files, form, match_on="text")) == expected([1, 2, 3])

    def test_installs_joined_in_one_file_are_refused(self, pool, form):
        with pytest.raises(InputError, match="Pass each as its own file"):
            pool({"all": [task for tasks in installs().values() for task in tasks]}, form)

    @pytest.mark.parametrize(
        ("kind", "place", "key"),
        [
            ("labels", {"start": 3, "end": 8}, "start"),
            ("rectanglelabels", {"x": 10, "y": 10, "width": 30, "height": 30}, "x"),
        ],
    )
    def test_regions_are_merged(self, save, form, kind, place, key):
        def drawn(*labels):
            head = {"from_name": "mark", "to_name": "text", "type": kind}
            return [{**head, "id": label, "value": {**place, kind: [label]}} for label in labels]

        said = {"ann": ("A", "B", "A"), "bob": ("A", "B", "B"), "cy": ("B", "B", "A")}
        files = {who: export(who, said=list(map(drawn, said[who]))) for who in said}
        result = run("aggregate", *save(files, form), "--format", "json")
        rows = json.loads(result.stdout)
        assert [(row["task"], row["label"]) for row in rows] == [(1, "A"), (2, "B"), (3, "A")]
        assert all(f'"{key}": {place[key]}' in json.dumps(row) for row in rows)

    def test_a_split_export_keeps_its_duplicates_apart(self, pool, form):
        tasks = export("ann", texts="abcade", said=["cat"] * 6)
        for task, other in zip(
            tasks, export("bob", user=2, number=50, texts="abcade", said=["dog"] * 6), strict=True
        ):
            task["annotations"] += other["annotations"]
        whole = votes_in(pool({"whole": tasks}, form))
        assert votes_in(pool({"one": tasks[:3], "two": tasks[3:]}, form)) == whole
        assert len(whole) == 12


def test_formats_may_be_mixed(pool):
    files = installs()
    files |= {"bob": json.dumps(as_min(files["bob"])), "cy": FORMS["csv"](files["cy"])}
    assert votes_in(pool(files)) == expected()


def test_projects_that_share_a_few_tasks_are_paired_on_those(pool):
    files = {
        "ann": export("ann"),
        "bob": export("bob", user=2, first=7, project=2, texts=["x", "y", TEXTS[0]]),
    }
    assert {vote[1] for vote in votes_in(pool(files)) if vote[2] == 2} == {7, 8, 1}


def test_data_that_recurs_pairs_off_in_order(pool):
    files = {
        who: export(who, first=10 * n + 1, project=n + 1, texts="aab") for n, who in enumerate(SAID)
    }
    assert votes_in(pool(files)) == expected()


def test_two_uploads_of_one_name_are_not_paired_unasked(pool):
    files = {
        who: export(
            who,
            first=10 * n + 1,
            project=n + 1,
            texts=[f"/data/upload/{n}/{n}{i}abcdef-{name}" for i, name in enumerate("aab")],
        )
        for n, who in enumerate(SAID)
    }
    polls = pool(files)
    assert {vote[1] for vote in votes_in(polls)} == {1, 2, 3, 11, 12, 21, 22}
    assert "--match-on" not in warnings_of(polls)


def test_a_later_export_of_one_project_is_the_same_people_and_tasks(pool):
    old, new = export("ann"), export("ann", said=["dog", "dog", "cat"], note="added")
    new[0]["annotations"][0]["updated_at"] = "2025-01-01T00:00:00Z"
    new[1]["data"]["text"] = "It barks, loudly."
    new[2]["annotations"] += export("bob", user=2, number=10)[2]["annotations"]
    assert votes_in(pool({"old": old, "new": new})) == {
        ("pet", 1, 1, "dog"),
        ("pet", 2, 1, "dog"),
        ("pet", 3, 1, "cat"),
        ("pet", 3, 2, "dog"),
    }


def test_an_untouched_copy_is_not_a_second_person(pool):
    with pytest.raises(InputError, match="would count for two people"):
        pool({"old": export("ann"), "new": export("ann")}, annotator_per_file=True)


@pytest.mark.parametrize("editor", [None, 2])
def test_an_edited_copy_is_refused_or_a_second_person(pool, editor):
    files = {who: export("ann", said=labels.split()) for who, labels in SAID.items()}
    for day, tasks in enumerate([files["bob"], files["cy"]], 1):
        for task in tasks:
            task["annotations"][0] |= {
                "updated_at": f"2025-01-0{day}T00:00:00Z",
                "updated_by": editor,
            }
    with pytest.raises(InputError, match=r"(?s)differ in 1 answer.*--annotator-per-file"):
        pool(files)
    polls = pool(files, annotator_per_file=True)
    assert (votes_in(polls), polls.ledger.warnings) == (expected(), [])


def test_a_reviewers_edit_in_a_later_export_of_a_team_stands(pool):
    old, new = export("ann"), export("ann")
    for tasks in (old, new):
        tasks[1]["annotations"][0]["completed_by"] = 2
    owl = export("ann", said=["owl"] * 3)[0]["annotations"][0]["result"]
    edit = {"result": owl, "updated_at": "2025-01-01T00:00:00Z", "updated_by": 3}
    new[0]["annotations"][0] |= edit
    assert ("pet", 1, 1, "owl") in votes_in(pool({"old": old, "new": new}))


@pytest.mark.parametrize("later", [{}, {"user": 5, "number": 70}], ids=["install", "login"])
def test_a_folder_that_may_be_one_person_is_refused_or_is_one(save, tmp_path, later):
    files = {f"{who}/1.json": tasks for who, tasks in installs().items()}
    second = export(
        "dee", said=["cat"] * 3, first=7, project=4, texts="xyz", **{"number": 1} | later
    )
    save(files | {"bob/2.json": second})
    with pytest.raises(InputError, match=r"(?s)may or may not be one.*--annotator-per-file"):
        read_votes([tmp_path / "in"], Rules(), FileOptions())
    ledger = read_votes([tmp_path / "in"], Rules(), FileOptions(annotator_per_file=True)).ledger
    assert (ledger.annotators, ledger.votes) == (3, 12)


def team(n, texts, said):
    """A project in which two people of its own did every task."""
    tasks = export("ann", user=n, first=10 * n, project=n, texts=texts, said=said)
    others = export("ann", user=n + 5, number=100 * n, texts=texts, said=["owl"] * len(texts))
    for task, other in zip(tasks, others, strict=True):
        task["annotations"][0]["ground_truth"] = True
        task["annotations"] += other["annotations"]
    return tasks


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_teams_are_paired_on_the_one_task_that_they_share(pool, form):
    files = {"east": team(1, "abcd", ["cat"] * 4), "west": team(2, "wxya", ["cat"] * 4)}
    ledger = pool(files, form).ledger
    assert (ledger.tasks, ledger.votes, ledger.annotators) == (7, 16, 4)


@pytest.mark.parametrize("match_on", [None, "text"])
def test_ground_truths_of_two_projects_count_if_they_agree(pool, match_on):
    files = {"east": team(1, "abc", ["cat"] * 3), "west": team(2, "abz", ["cat", "dog", "dog"])}
    polls = pool(files, match_on=match_on)
    poll = polls.by_question["pet"]
    assert {poll.tasks[item] for item in poll.items.codes[poll.is_ground_truth]} == {10, 12, 22}
    assert "ground truths differ on 1 task, and are ordinary votes there: 11" in warnings_of(polls)
    assert "Ignored" not in warnings_of(polls)


@pytest.mark.parametrize(
    ("table", "problem"),
    [
        ("task,annotator,label\n1,a,x\n#REF!,b,x\n", "row 3 has '#REF!' for its task"),
        ("task,annotator,label\n1,a,x\n1,#N/A,x\n", "row 3 has '#N/A' for its annotator"),
        ("task,r1,r2\n1,x,x\n#NAME?,y,y\n#NAME?,x,y\n", "row 3 has '#NAME?' for its task"),
        ("task,annotator,label\n1.0,a,x\nnan,a,x\n", "row 3 has 'nan' for its task"),
        ("task,annotator,label\n1.23457E+17,a,x\n", "row 2 has '1.23457E+17' for its task"),
    ],
)
def test_an_id_that_a_spreadsheet_destroyed_is_refused(pool, table, problem):
    with pytest.raises(InputError, match=re.escape(problem)):
        pool({"votes": table})


def test_a_hashtag_and_a_country_code_are_tasks(pool):
    assert pool({"votes": "task,annotator,label\n#WOW!,a,x\n#1,a,y\nNA,a,y\n"}).ledger.tasks == 3


def test_equal_ids_and_times_do_not_make_other_answers_copies(pool):
    files = {who: export("ann", said=labels.split()) for who, labels in SAID.items()}
    assert votes_in(pool(files)) == expected()


def test_a_person_with_two_exports_votes_once(pool):
    assert votes_in(pool(installs() | {"ann-again": export("ann")})) == expected()


def test_one_id_with_other_data_in_one_file_is_another_task(pool):
    polls = pool({"all": export("ann") + export("bob", texts="xyz")})
    assert (polls.ledger.tasks, polls.ledger.votes) == (6, 6)


def test_questions_on_one_passage_are_not_said_to_be_duplicates(pool):
    tasks = export("ann", texts=TEXTS * 2, said=["cat"] * 6)
    for task in tasks:
        task["data"]["ask"] = f"Q{task['id']}?"
    assert "--match-on text" not in warnings_of(pool({"ann": tasks}))


def test_a_field_that_an_export_lacks_is_refused(pool):
    with pytest.raises(InputError, match=r"data field 'txet'.*one that it has: text"):
        pool(installs(), match_on="txet")


def test_files_are_people_when_asked_and_can_be_named(pool):
    assert votes_in(pool(projects(), annotator_per_file=True)) == expected()
    polls = pool(installs(), rules=Rules(exclude_annotators=["bob"]))
    assert {vote[2] for vote in votes_in(polls)} == {"ann", "cy"}


@pytest.mark.parametrize("per_file", [False, True])
def test_a_folder_of_batches_is_one_person(save, tmp_path, per_file):
    files = {f"{who}/{at}.json": [t] for who, ts in installs().items() for at, t in enumerate(ts)}
    save(files | {"ann/.hidden": "x", "notes.md": "x"})
    polls = read_votes([tmp_path / "in"], Rules(), FileOptions(annotator_per_file=per_file))
    assert votes_in(polls) == expected()
    assert "notes.md" in warnings_of(polls)


def test_folders_of_several_people_are_not_taken_for_one(save):
    files = {
        f"{half}/{who}": export(who, first=ord(half) * 9, texts=[half + t for t in TEXTS])
        for half in "xy"
        for who in SAID
    }
    folders = sorted({path.parent for path in save(files)})
    assert read_votes(folders[:1], Rules(), FileOptions()).ledger.votes == 9
    with pytest.raises(InputError, match="Give each person a folder"):
        read_votes(folders, Rules(), FileOptions())
    with pytest.raises(InputError, match="x has the votes of several annotators"):
        read_votes(folders, Rules(), FileOptions(annotator_per_file=True))


def test_a_target_storage_is_read_as_files_or_as_a_list(pool):
    stored = [
        {**task["annotations"][0], "task": {"id": task["id"], "data": task["data"]}}
        for n, who in enumerate(SAID, 1)
        for task in export(who, user=n, number=10 * n)
    ]
    for files in ({f"bucket/{one['id']}": one for one in stored}, {"list": stored}):
        polls = pool(files)
        assert (votes_in(polls), polls.ledger.warnings) == (expected([1, 2, 3]), [])


def test_an_id_may_be_text_and_data_may_gain_a_field(pool):
    ann, bob = export("ann"), export("bob", user=2, number=10, note="added")
    tasks = ann + [{**task, "id": str(task["id"])} for task in bob]
    assert votes_in(pool({"all": tasks})) == {v for v in expected([1, 2, 3]) if v[2] != 3}


def test_texts_in_csv_exports_are_answers_when_named(pool):
    def rows(who):
        tasks = export(
            who,
            texts=[f"s3://recordings/of/the/first/day/{n}.wav" for n in range(12)],
            said=["cat"] * 12,
        )
        ending = "!" * (who == "cy")
        return as_csv(
            [{**r, "pet": f"The speaker counts as far as {r['id']}{ending}"} for r in as_min(tasks)]
        )

    polls = pool({who: rows(who) for who in SAID}, rules=Rules(questions=["pet"]))
    assert (polls.ledger.tasks, polls.ledger.votes) == (12, 36)
    assert [question.result_type for question in polls.questions] == ["textarea"]


def transcripts(who):
    """The transcripts are longer than the names of the recordings, and seldom equal."""
    tasks = export(who, texts=[f"{n}.wav" for n in range(12)], said=["cat", "dog"] * 6)
    rows = as_min(tasks)
    if who == "cy":
        rows[0]["pet"] = "dog"
    return [
        {**row, "heard": f"It is {who if at else 'somebody'} who counts as far as {at}"}
        for at, row in enumerate(rows)
    ]


@pytest.mark.parametrize("form", [list, as_csv])
def test_a_named_column_of_prose_is_text_though_it_is_the_longest(pool, form):
    polls = pool({who: form(transcripts(who)) for who in SAID}, rules=Rules(questions=["heard"]))
    assert (polls.ledger.tasks, polls.ledger.votes) == (12, 36)
    assert [question.result_type for question in polls.questions] == ["textarea"]
    assert "count apart" not in warnings_of(polls)


@pytest.mark.parametrize("form", [list, as_csv])
def test_prose_that_was_taken_for_data_and_keeps_tasks_apart_is_pointed_out(pool, form):
    polls = pool({who: form(transcripts(who)) for who in SAID})
    assert "33 tasks share their 'text' with another but differ in heard" in warnings_of(polls)
    assert "--question heard" in warnings_of(polls)


def test_completions_are_read_with_a_person_for_each_folder(pool):
    files = {
        f"{who}/{at}.json": {
            "id": at,
            "data": {"text": TEXTS[at]},
            "completions": [{"id": at + 1, "created_at": 1600000000, "result": choice(label)}],
        }
        for who, labels in SAID.items()
        for at, label in enumerate(labels.split())
    }
    assert votes_in(pool(files)) == expected(tasks=(0, 1, 2))


@pytest.mark.parametrize("header", ["id,label", "id,animal", "filename,label", "Task ID,Answer"])
def test_each_sheet_is_a_person(pool, header):
    polls = pool({who: as_sheet(who, header=header) for who in SAID})
    assert votes_in(polls) == expected(tasks="123", question="label")
    assert "The annotators are ann, bob, cy" in warnings_of(polls)


def test_sheets_with_a_column_for_each_question(pool):
    files = {who: f"id,pet,size\n1,cat,{size}\n" for who, size in (("ann", "S"), ("bob", "L"))}
    votes = votes_in(pool(files, rules=Rules(questions=["pet", "size"])))
    assert {vote[2:] for vote in votes if vote[0] == "size"} == {("ann", "S"), ("bob", "L")}


def test_columns_that_every_sheet_fills_in_are_not_taken_for_annotators(pool):
    files = {
        who: "id,rude,funny\n"
        + "".join(f"{t},{'yn'[t > 2 * n]},{'yn'[t > 2 * n + 1]}\n" for t in range(8))
        for n, who in enumerate(SAID)
    }
    with pytest.raises(InputError, match="each column of labels with --question"):
        pool(files)
    alike = {"ann": files["ann"], "bob": files["ann"].replace("7,n,n", "7,y,n")}
    with pytest.raises(InputError, match="same columns for the same tasks"):
        pool(alike)
    assert pool(alike, annotator_columns=["rude", "funny"]).ledger.votes == 16
    ledger = pool(files, rules=Rules(questions=["rude", "funny"])).ledger
    assert (ledger.annotators, ledger.votes) == (3, 48)


def test_tables_under_one_name_are_a_person_each(pool):
    files = {who: as_sheet(who, ["1,me", "2,me", "3,me"], "task,annotator,label") for who in SAID}
    assert votes_in(pool(files)) == expected(tasks="123", question="label")


def test_sheets_with_other_texts_under_one_id_are_refused_with_advice_that_works(pool):
    rows = {"ann": ["1,a", "2,b", "3,c"], "bob": ["3,a", "2,b", "1,c"], "cy": ["7,a", "8,b", "9,c"]}
    files = {who: as_sheet(who, rows[who], "id,text,label") for who in SAID}
    with pytest.raises(InputError, match="pass --match-on text"):
        pool(files)
    assert votes_in(pool(files, match_on="text")) == expected(tasks="abc", question="label")


@pytest.mark.parametrize("tasks", [(1, 2, 3), TEXTS])
def test_a_sheet_is_pooled_with_exports(pool, tasks):
    assert votes_in(pool(installs() | {"cy": as_sheet("cy", tasks)})) == expected()


def test_a_heading_that_names_a_data_field_is_not_taken_for_the_id(pool):
    tasks = export("ann")
    for task in tasks:
        task["data"]["item"] = 4 - task["id"]
    by_item = {"ann": tasks, "cy": as_sheet("cy", header="item,label")}
    with pytest.raises(InputError, match="by their id or by their 'item'"):
        pool(by_item)
    assert ("pet", 1, "cy", "cat") in votes_in(pool(by_item, match_on="item"))
    by_id = {"ann": tasks, "cy": as_sheet("cy", header="task_id,label")}
    assert ("pet", 1, "cy", "dog") in votes_in(pool(by_id))


def test_a_table_may_bring_a_label_that_no_export_has(pool):
    polls = pool({"ann": export("ann"), "more": "task,annotator,label\n1,di,owl\n2,1,dog\n"})
    assert {("pet", 1, "di", "owl"), ("pet", 2, "1 in more", "dog")} < votes_in(polls)


@pytest.mark.parametrize(
    ("bob", "tasks", "message"),
    [
        (export("bob"), "xyz", "neither ids nor data"),
        (export("bob", texts=TEXTS[::-1]), "123", "which several tasks of the exports have"),
    ],
)
def test_a_table_whose_tasks_are_unclear_is_refused(pool, bob, tasks, message):
    with pytest.raises(InputError, match=message):
        pool({"ann": export("ann"), "bob": bob, "cy": as_sheet("cy", tasks)})


def test_a_table_does_not_vote_for_nothing_on_what_it_leaves_out(pool):
    tasks = export("ann")
    ticks = {"from_name": "tags", "type": "choices", "value": {"choices": ["a", "b"]}}
    tasks[0]["annotations"][0]["result"] = [*choice("cat"), ticks]
    files = {"ann": tasks, "more": "task,annotator,question,label\n1,di,pet,dog\n"}
    assert {vote for vote in votes_in(pool(files)) if vote[2] == "di"} == {("pet", 1, "di", "dog")}


def test_a_vote_for_nothing_counts_beside_an_export_as_it_does_alone(pool, tmp_path):
    config = tmp_path / "config.xml"
    config.write_text(PETS.replace('toName="text"', 'toName="text" choice="multiple"'))
    table = {"more": "task,annotator,label\n1,di,\n1,ed,dog; cat\n2,di,dog\n"}
    alone = {vote[1:] for vote in votes_in(pool(table, label_config=config))}
    polls = pool({"ann": export("ann")} | table, label_config=config)
    assert {(str(task), *vote) for _, task, *vote in votes_in(polls) if vote[0] != 1} == alone
    assert ("1", "di", ()) in alone
    assert (polls.ledger.votes, polls.ledger.annotations, polls.ledger.left_out) == (6, 6, {})


def test_a_tables_lists_make_a_multiple_choice_of_an_exports_question(pool):
    table = "task,annotator,label\n1,di,\n1,ed,dog;owl\n"
    polls = pool({"ann": export("ann"), "more": table}, label_separator=";")
    on_first = {vote[2:] for vote in votes_in(polls) if vote[1] == 1}
    assert on_first == {(1, ("cat",)), ("di", ()), ("ed", ("dog", "owl"))}


def test_the_rules_may_name_the_annotators_of_tables_and_of_exports(pool):
    table = "task,annotator,label\n1,lead,dog\n1,spam,dog\n1,gpt,cat\n2,gpt,dog\n"
    rules = Rules(reviewers=["lead"], exclude_annotators=["spam", "cy"], with_models=["gpt"])
    polls = pool(installs() | {"more": table}, rules=rules)
    poll = polls.by_question["pet"]
    assert list(poll.annotators.names) == ["ann", "bob", "lead"]
    assert poll.is_ground_truth.sum() == 1
    assert (len(polls.models["pet"]), polls.with_models) == (2, ("gpt",))
    assert "matches nobody" not in warnings_of(polls)


def test_a_users_annotation_stands_against_their_row(pool):
    tasks = export("ann", user={"id": 4, "email": "ann@example.com"})
    tasks.append({"id": 4, "data": {"text": "It hides."}, "annotations": []})
    rows = "task,annotator,label\n1,Ann@example.com,dog\n4,ann@example.com,dog\n8,d,x\n9,d,x\n"
    polls = pool({"ann": tasks, "more": rows})
    assert {("pet", 1, 4, "cat"), ("pet", 4, 4, "dog")} < votes_in(polls)
    assert (polls.ledger.votes, polls.ledger.unlabelled_tasks) == (4, 0)
    assert polls.ledger.left_out.total() == 3


def test_a_table_may_choose_among_options_that_come_from_the_tasks(pool, tmp_path):
    config = tmp_path / "config.xml"
    config.write_text('<View><Choices name="pet" toName="text" value="$pets"/></View>')
    tasks = export("ann", pets=[{"value": pet} for pet in ("cat", "dog", "owl")])
    polls = pool({"ann": tasks, "di": "id,label\n1,owl\n2,emu\n"}, label_config=config)
    assert {vote[1:] for vote in votes_in(polls) if vote[2] == "di"} == {(1, "di", "owl")}
    assert "does not offer 'emu'" in warnings_of(polls)


def test_a_large_file_of_each_persons_work_in_turn_is_pooled(pool):
    same = {"texts": range(1001), "said": ["cat"] * 1001}
    polls = pool({"all": export("ann", **same) + export("bob", user=2, number=5000, **same)})
    assert (polls.ledger.tasks, polls.ledger.votes) == (1001, 2002)


def test_a_task_that_comes_again_late_in_an_ordinary_export_is_refused(pool):
    tasks = export("ann", texts=range(1001), said=["cat"] * 1001)
    tasks[0]["annotations"] += export("bob", user=2, number=5000)[0]["annotations"]
    assert pool({"all": tasks}).ledger.votes == 1002
    with pytest.raises(InputError, match=r"task 1 twice.*Pass each as its own file"):
        pool({"all": tasks + export("cy", user=3, number=6000)})


def test_predictions_are_for_the_first_project_or_refused(save):
    ann, bob, cy = save(projects())
    result = run("aggregate", bob, ann, cy, "--format", "predictions")
    assert [entry["task"] for entry in json.loads(result.stdout)] == [11, 12, 13]
    assert "fit only its project" in result.stderr

    (short,) = save({"short": projects()["ann"][:2]})
    result = run("aggregate", short, bob, cy, "--format", "predictions")
    assert (result.exit_code, result.stdout) == (1, "")
    assert "lacks 1 task" in result.stderr


def test_each_duplicate_gets_the_prediction(save):
    paths = save({"all": [{**t, "project": 1} for ts in projects().values() for t in ts]})
    result = run("aggregate", *paths, "--match-on", "text", "--format", "predictions")
    labels = {p["task"]: p["result"][0]["value"]["choices"] for p in json.loads(result.stdout)}
    assert labels == {
        t + n: [x] for t, x in enumerate(["cat", "dog", "cat"], 1) for n in (0, 10, 20)
    }


def test_a_folder_is_reported_on_and_not_written_over(save, tmp_path):
    folder = save({f"{who}.json": tasks for who, tasks in installs().items()})[0].parent
    result = run("report", folder, "--match-on", "text", "--output", tmp_path / "report.html")
    assert "9 votes by 3 annotators" in result.stdout
    assert "It sleeps." in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "is an input" in run("aggregate", folder, "--output", folder / "ann.json").stderr
