"""Texts, rankings and dates on a real Label Studio, and in its editor."""

import csv
import io

from tests.questions.written import CONFIG, DATA, LABELS, RESULTS

OUR_OWN = {"our own prediction, unchanged": 1}


def test_they_are_synced_shown_in_the_editor_and_vote_only_once_edited(live, page, tmp_path):
    live.skip_if_older("lays out its editor differently")
    from playwright.sync_api import expect

    project = live.project(CONFIG)
    annotations = [live.annotation(number, result) for number, result in enumerate(RESULTS, 1)]
    live.add_tasks(project, [{"data": DATA, "annotations": annotations}] * 2)
    job = ("--project", project)
    first = live.json("sync", *job)
    assert (first["created"], first["not_aggregated"]) == (2, {"notes": "TextArea"})
    assert live.json("sync", *job)["unchanged"] == 2
    live.run("export", *job, "--output", tmp_path / "labels.csv")
    rows = list(csv.DictReader(io.StringIO((tmp_path / "labels.csv").read_text("utf-8-sig"))))
    assert {row["question"]: row["label"] for row in rows} == LABELS
    live.run("report", *job, "--output", tmp_path / "report.html")
    assert '<mark class="relabelled">Ida</mark>' in (tmp_path / "report.html").read_text("utf-8")
    live.run("review", *job)

    pre_filled = {"model_version": "ls-misc", "show_collab_predictions": True}
    live.api("PATCH", f"projects/{project}/", {**pre_filled, "maximum_annotations": 4})
    page.goto(f"/projects/{project}/data?labeling=1")

    def submit_with(box, text):
        expect(page.get_by_text("Good night!")).to_be_visible(timeout=90_000)
        page.locator(f'textarea[name="{box}"], input[name="{box}"]').fill(text)
        with page.expect_response(
            lambda reply: reply.request.method == "POST" and "/annotations" in reply.url
        ) as sent:
            page.get_by_role("button", name="submit").first.click()
        assert text in sent.value.text()

    expect(page.get_by_text("Well, Ada met Grace today.")).to_be_visible(timeout=90_000)
    expect(page.locator('input[name="day-date"]')).to_have_value("2021-03-05")
    expect(page.get_by_role("treeitem").get_by_role("textbox")).to_have_value(LABELS["who"])
    entries = page.locator("[data-ranker-id]")
    shown = entries.evaluate_all("all => all.map(entry => entry.dataset.rankerId)")
    assert "".join(shown) == "ba73" + "3" + "ba" + "7"

    submit_with("notes", "Looks right")
    # A real sync would withdraw our answer from the open task that is now on screen.
    assert live.json("sync", *job, "--dry-run")["left_out"] == OUR_OWN
    submit_with("said", "And good luck")
    last = live.json("sync", *job)
    assert (last["left_out"], last["annotators"]) == (OUR_OWN, 4)
