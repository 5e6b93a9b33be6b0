"""The page, in a real browser."""

import pytest

from ls_misc.report import render_html
from tests.report.reports import choices, report_on, rows_of
from tests.simulate import simulate

MARKUP = "</script><img src=x onerror=alert(1)>\"'{{7*7}}"
LABELS = [MARKUP, "dog", "long" * 40]
UNFOLD = "document.querySelectorAll('details').forEach(fold => (fold.open = true))"


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    votes = simulate(300, 14, 3, votes_per_task=4, seed=1).votes
    rows = [*rows_of(votes, lambda label: [LABELS[label]]), {15: ["dog"]}]
    data = {"image": "http://127.0.0.1/cat.png", MARKUP: "\ud83d" + MARKUP + "x" * 5000}
    about = {
        "title": MARKUP,
        "names": {1: MARKUP, 2: "name" * 50},
        "task_data": lambda ids: {task: {**data, "text": f"pet-{task}-"} for task in ids},
    }
    path = tmp_path_factory.mktemp("report") / "report.html"
    report = report_on(choices(LABELS), "choices", rows, **about)
    path.write_text(render_html(report), encoding="utf-8")
    return path


@pytest.fixture
def opened(browser, path):
    """The report. Afterwards, it must have fetched nothing and logged nothing."""
    events = []
    with browser.new_page() as page:
        page.on("request", lambda request: events.append(request.url))
        for kind in ("console", "pageerror", "dialog"):
            page.on(kind, lambda event: events.append(event))
        page.goto(path.as_uri())
        page.locator("#q1 summary").click()
        yield page
    assert events == [path.as_uri()]


def test_text_stays_text(opened):
    assert opened.locator("h1").inner_text() == MARKUP
    assert opened.locator("img").count() == 0
    assert opened.locator("script").count() == 1
    task = opened.locator(".task").first.inner_text()
    assert MARKUP in task
    assert "Image cat.png" in task


def test_tables_sort_with_missing_figures_last(opened):
    table = opened.locator("#q1-annotators")
    table.get_by_role("button", name="Show more").click()
    for descending in (False, True):
        table.get_by_role("button", name="Estimated accuracy").click()
        *known, last = table.locator("[data-label='Estimated accuracy']").all_inner_texts()
        figures = [int(text.partition("%")[0]) for text in known]
        assert len(figures) == 14
        assert figures == sorted(figures, reverse=descending)
        assert last == "too little data"


def test_the_filter_reaches_rows_that_are_not_yet_shown(opened):
    table = opened.locator("#q1-disputed")
    shown = table.locator("tbody tr:visible")
    assert shown.count() == 6
    last = table.locator("tbody tr").last.text_content().split()[1]
    table.get_by_role("searchbox").fill(f"PET-{last}-")
    assert shown.count() == 1
    assert shown.inner_text().startswith(f"Task {last}")
    table.get_by_role("searchbox").fill("giraffe")
    assert table.get_by_role("status").inner_text() == "No matching tasks."


def test_every_finding_leads_to_its_section(opened):
    targets = [link.get_attribute("href") for link in opened.locator(".finding a").all()]
    assert targets
    assert all(opened.locator(target).count() == 1 for target in targets)


@pytest.mark.parametrize(("width", "media"), [(360, "screen"), (900, "screen"), (690, "print")])
def test_nothing_runs_off_the_side(opened, width, media):
    opened.set_viewport_size({"width": width, "height": 800})
    opened.emulate_media(media=media)
    opened.evaluate(UNFOLD)
    assert opened.evaluate("document.documentElement.scrollWidth") == width


def test_without_script_every_row_shows(browser, path):
    with browser.new_page(java_script_enabled=False) as page:
        page.goto(path.as_uri())
        page.locator("#q1 summary").click()
        assert page.locator("#q1-annotators tbody tr:visible").count() == 15


def test_the_first_screen_answers_and_details_fold_away(browser, path):
    with browser.new_page(viewport={"width": 1280, "height": 800}) as page:
        page.goto(path.as_uri())
        for part in ("#progress", "#quality", "#help", "#attention li"):
            box = page.locator(part).first.bounding_box()
            assert box["y"] + box["height"] < 800
        assert not page.locator("#q1-agreement").is_visible()
        page.locator(".finding a[href^='#q1-']").first.click()
        assert page.evaluate("document.querySelector(':target').getBoundingClientRect().top") < 99
        assert page.locator("#q1-agreement").is_visible()


def test_printing_opens_the_folds_and_then_closes_them(opened):
    closed = "document.querySelectorAll('details:not([open])').length"
    opened.evaluate(f"addEventListener('beforeprint', () => (window.printed = {closed}))")
    before = opened.evaluate(closed)
    opened.pdf(page_ranges="1")
    assert (opened.evaluate("printed"), opened.evaluate(closed)) == (0, before)
    assert before


def test_it_is_dark_for_who_asks_but_never_on_paper(opened):
    def is_dark(**media):
        opened.emulate_media(**media)
        ink = opened.evaluate("getComputedStyle(document.body).color")
        return int(ink.removeprefix("rgb(").partition(",")[0]) > 128

    assert not is_dark(color_scheme="light")
    assert is_dark(color_scheme="dark")
    assert not is_dark(color_scheme="dark", media="print")


@pytest.mark.parametrize("width", [1280, 360])
def test_the_filter_finds_hidden_names_and_outlasts_back(browser, tmp_path, width):
    crowd = {**dict.fromkeys(range(1, 7), ("cat",)), 7: ["dog"]}
    rows = [{1: ["cat"], 7: ["dog"]}] * 6 + [{who: list(pet) for who, pet in crowd.items()}]
    path, other = tmp_path / "report.html", tmp_path / "other.html"
    path.write_text(render_html(report_on(choices(["cat", "dog"]), "choices", rows)), "utf-8")
    other.write_text("Elsewhere")
    with browser.new_page(viewport={"width": width, "height": 800}) as page:
        page.goto(f"{path.as_uri()}#q1-disputed")
        page.locator("#q1-disputed").get_by_role("button", name="Show more").click()
        shown = page.locator("#q1-disputed tbody tr:visible")
        assert "and 2 more" in "".join(shown.all_inner_texts())
        assert "Annotator 6" not in "".join(shown.all_inner_texts())
        page.locator("#q1-disputed").get_by_role("searchbox").fill("annotator 6")
        for _ in ("before", "after"):
            (row,) = shown.all_inner_texts()
            assert row.startswith("Task 7")
            assert "Annotator 6" in row
            page.goto(other.as_uri())
            page.go_back()
