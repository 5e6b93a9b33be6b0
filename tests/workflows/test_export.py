import csv
import io
import json

import httpx
import pandas as pd
import pytest
from PIL import ExifTags, Image

from ls_misc.errors import UnavailableError
from ls_misc.settings import Network, Server
from ls_misc.studio.media import Media
from tests.live import OVERLAP_OF_2, PETS, choice
from tests.questions.drawn import BOXES, box, on_image, said_of
from tests.report.test_pictures import another_host, upload
from tests.workflows.test_regions import drawn

DATA = {"text": "=1+1, café", "label": "from the shop", "data.label": 5, "tags": ["a", "b"]}
TWO_QUESTIONS = PETS.replace("</View>", '<Rating name="stars" toName="text"/></View>')


@pytest.fixture(scope="module")
def pets(live):
    """A project with a clear task, a doubtful one, a lone vote and no vote, and its task ids."""
    project = live.project(**OVERLAP_OF_2)
    tasks = [
        {"data": DATA, "annotations": [live.annotation(*vote) for vote in enumerate(votes, 1)]}
        for votes in (["cat"] * 3, ["dog", "dog", "cat"], ["bird"], [])
    ]
    return project, live.add_tasks(project, tasks)


def export(live, project, output, *options):
    return live.json("export", "--project", project, "--method", "mv", "--output", output, *options)


def test_csv_has_the_answers_beside_all_the_task_data(live, pets, tmp_path):
    project, tasks = pets
    summary = export(live, project, tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8", newline="") as stream:
        first, second = csv.DictReader(stream)
    assert (first["task"], first["label"]) == (str(tasks[0]), "cat")
    assert json.loads(second.pop("probabilities")) == {"bird": 0, "cat": 0.3333, "dog": 0.6667}
    assert second == {
        "task": str(tasks[1]),
        "question": "pet",
        "label": "dog",
        "confidence": "0.6667",
        "votes": "3",
        "status": "consensus",
        "text": "'=1+1, café",
        "data.data.label": "from the shop",
        "data.label": "5",
        "tags": '["a", "b"]',
    }
    assert (summary["exported_tasks"], summary["not_exported"]) == (2, {"below --min-votes": 1})
    assert live.predictions(project) == []


def test_json_lines_keep_only_confident_answers(live, pets, tmp_path):
    project, tasks = pets
    output = tmp_path / "out.jsonl"
    summary = export(live, project, output, "--min-confidence", 0.9, "--min-votes", 1)
    records = list(map(json.loads, output.read_text(encoding="utf-8").splitlines()))
    assert [(r["task"], r["label"], r["status"], r["data"]) for r in records] == [
        (tasks[0], "cat", "consensus", DATA),
        (tasks[2], "bird", "single-vote", DATA),
    ]
    assert summary["not_exported"] == {"below --min-confidence": 1}


def test_export_and_aggregate_write_the_same_data_set(live, pets, tmp_path):
    project, tasks = pets
    exported = live.api("GET", f"projects/{project}/export", exportType="JSON")
    (tmp_path / "in.json").write_text(json.dumps(exported))
    (tmp_path / "config.xml").write_text(PETS)
    files = tmp_path / "in.json", "--label-config", tmp_path / "config.xml", "--method", "mv"
    for options in (["--per-task"], ["--per-task", "--format", "csv"], ["--format", "predictions"]):
        export(live, project, tmp_path / "a.json", *options)
        live.run("aggregate", *files, "-o", tmp_path / "b.json", *options)
        assert (tmp_path / "a.json").read_bytes() == (tmp_path / "b.json").read_bytes()
    export(live, project, tmp_path / "out.parquet")
    frame = pd.read_parquet(tmp_path / "out.parquet")
    assert frame[["task", "pet", "text"]].to_numpy().tolist() == [
        [tasks[0], "cat", DATA["text"]],
        [tasks[1], "dog", DATA["text"]],
    ]


def test_label_studio_imports_its_json(live, pets, tmp_path):
    export(live, pets[0], tmp_path / "out.json")
    copy = live.project()
    tasks = live.add_tasks(copy, json.loads((tmp_path / "out.json").read_text(encoding="utf-8")))
    assert live.labels(copy) == dict(zip(tasks, ["cat", "dog"], strict=True))
    task = live.api("GET", f"tasks/{tasks[1]}/")
    (annotation,) = task["annotations"]
    assert annotation["result"][0]["value"] == {"choices": ["dog"]}
    assert not annotation["ground_truth"]
    assert (task["data"], task["meta"]["consensus"][0]["confidence"]) == (DATA, 0.6667)


def test_an_annotation_is_exported_whole_or_not_at_all(live, tmp_path):
    def answers(pet, stars):
        rating = {"from_name": "stars", "to_name": "text", "type": "rating"}
        return [*choice(pet), {**rating, "value": {"rating": stars}}]

    project = live.project(TWO_QUESTIONS)
    votes = [[answers("cat", 5), answers("cat", 5)], [answers("dog", 1), answers("dog", 2)]]
    annotations = [[live.annotation(*vote) for vote in enumerate(task, 1)] for task in votes]
    tasks = live.add_tasks(project, [{"data": DATA, "annotations": a} for a in annotations])
    rows = export(live, project, tmp_path / "out.csv", "--min-confidence", 0.9)
    whole = export(live, project, tmp_path / "out.json", "--min-confidence", 0.9)
    assert (rows["exported_answers"], whole["exported_answers"]) == (3, 2)
    assert sum(whole["not_exported"].values()) == 2
    assert [task["id"] for task in json.loads((tmp_path / "out.json").read_bytes())] == tasks[:1]


def test_standard_output_carries_only_the_file(live, pets):
    options = ["--output", "-", "--format", "jsonl"]
    result = live.run("export", "--project", pets[0], "--method", "mv", *options)
    assert [json.loads(line)["label"] for line in result.stdout.splitlines()] == ["cat", "dog"]
    assert "Exported 2 answers on 2 tasks to standard output" in result.stderr


def test_an_export_with_nothing_in_it_leaves_the_old_file(live, pets, tmp_path):
    output = tmp_path / "out.csv"
    output.write_text("old")
    result = live.run(
        "export", "--project", pets[0], "--output", output, "--min-votes", 4, ok=False
    )
    assert "3 answers below --min-votes" in result.stderr
    assert output.read_text() == "old"


def test_the_regions_of_a_task_are_exported_together_or_not_at_all(live, tmp_path):
    def rated(*boxes):
        return [*boxes, *(said_of(one, "stars", "rating", 4) for one in boxes)]

    config = on_image(BOXES, '<Rating name="stars" toName="image" perRegion="true"/>')
    sure = [rated(box(10, 10), box(60, 60, "dog"))] * 3
    disputed = [rated(box(10, 10), box(60, 60, pet)) for pet in ("cat", "dog", "dog")]
    project, tasks = drawn(live, sure, disputed, [[]] * 3, sure[:1], config=config)
    limit = "--min-confidence", 0.85, "--min-votes", 2

    summary = export(live, project, tmp_path / "out.jsonl", *limit)
    rows = list(map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines()))
    assert [(row["task"], row["label"], row.get("region")) for row in rows] == [
        (tasks[0], "cat", "thing-1"),
        (tasks[0], "dog", "thing-2"),
        (tasks[0], "4", "thing-1"),
        (tasks[0], "4", "thing-2"),
        (tasks[2], "", None),
    ]
    assert (summary["exported_regions"], summary["doubtful_tasks"]) == (2, 1)
    assert summary["not_exported"] == {
        "below --min-votes": 4,
        "on the regions of a task whose score is below --min-confidence": 4,
    }

    summary = export(live, project, tmp_path / "yolo", "--format", "yolo", *limit)
    lines = {
        p.name: len(p.read_text().splitlines()) for p in (tmp_path / "yolo").glob("labels/**/*.txt")
    }
    assert (lines, summary["exported_tasks"]) == ({"0.txt": 2, "2.txt": 0}, 2)

    export(live, project, tmp_path / "out.json", *limit)
    copy = live.add_tasks(live.project(config), json.loads((tmp_path / "out.json").read_text()))
    results = [live.api("GET", f"tasks/{task}/annotations/")[0]["result"] for task in copy]
    assert list(map(len, results)) == [4, 0]


def encoded(kind, size, orientation=1):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.new("RGB", size, "red").save(content := io.BytesIO(), kind, exif=exif)
    return content.getvalue()


def test_images_are_fetched_from_the_server_and_from_nowhere_else(live, tmp_path):
    plain, project = encoded("jpeg", (800, 400)), live.project(on_image(BOXES))
    files = plain, encoded("jpeg", (200, 400), orientation=6), encoded("gif", (40, 30)), b"text"
    uploads = [upload(live, content) for content in files]
    with another_host() as (host, heard):
        elsewhere = (
            f"http://{host}{uploads[0]}",
            "/data/upload/../../api/users",
            "/data/upload/0.jpg",
        )
        results = [[box(10, 10)], [box(10, 10)], *[[]] * 5]
        tasks = [
            {"data": {"image": address}, "annotations": [live.annotation(1, result)]}
            for address, result in zip([*uploads, *elsewhere], results, strict=True)
        ]
        live.add_tasks(project, tasks)
        export(live, project, tmp_path / "plain.json", "--format", "coco")
        summaries = [
            export(live, project, tmp_path / form, "--format", form, "--with-images")
            for form in ("coco", "yolo")
        ]
    assert heard == []
    assert {path.name for path in tmp_path.iterdir()} == {"plain.json", "coco", "yolo"}
    for summary in summaries:
        assert summary["exported_tasks"] == 3
        reasons = "damaged", "another server", "not that of a file", "answered with status"
        assert all(reason in " ".join(summary["warnings"]) for reason in reasons)

    coco = json.loads((tmp_path / "coco/annotations.json").read_text())
    paths = [tmp_path / "coco/images" / one["file_name"] for one in coco["images"]]
    sizes = [(one["width"], one["height"]) for one in coco["images"]]
    assert sizes == [Image.open(path).size for path in paths] == [(800, 400), (400, 200), (40, 30)]
    assert [one["bbox"] for one in coco["annotations"]] == [[80, 40, 160, 120], [40, 20, 80, 60]]
    assert (paths[0].read_bytes(), Image.open(paths[1]).getexif()) == (plain, {})
    widths = [one["width"] for one in json.loads((tmp_path / "plain.json").read_text())["images"]]
    assert widths == [400, 400, 40, None, None, None, None]

    yolo = tmp_path / "yolo"
    listed = ((yolo / "train.txt").read_text() + (yolo / "val.txt").read_text()).split()
    assert sorted(listed) == sorted(f"./images/{one['file_name']}" for one in coco["images"])
    for line in listed:
        assert (yolo / line).is_file()
        assert (yolo / line.replace("images", "labels")).with_suffix(".txt").is_file()
    words = "export", "--project", project, "--output", tmp_path / "a.csv", "--with-images"
    assert "one of coco, yolo" in live.run(*words, ok=False).stderr


@pytest.mark.parametrize(("statuses", "is_fetched"), [([503, 429, 200], True), ([502] * 9, False)])
def test_a_fault_that_may_pass_never_costs_an_image(statuses, is_fetched):
    replies = (httpx.Response(status, content=b"image") for status in statuses)
    network = Network(transport=httpx.MockTransport(lambda _: next(replies)), sleep=lambda _: None)
    with Media(Server("http://studio.test", "0" * 40, network=network), 1, None) as media:
        if is_fetched:
            assert media.download_patiently("/data/upload/1/a.jpg") == b"image"
        else:
            with pytest.raises(UnavailableError, match=r"status 502\. Try again later"):
                media.download_patiently("/data/upload/1/a.jpg")
