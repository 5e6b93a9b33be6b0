"""The overview in a real browser: on a real server, and behind a real proxy."""

import re
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pytest
from playwright.sync_api import expect

from ls_misc.listener.overview import Card, render_overview
from ls_misc.listener.status import ProjectStatus
from ls_misc.report.figures import Finding
from tests.listener.process import SECRET, Listener, eventually
from tests.live import OVERLAP_OF_2
from tests.state.test_history import LAST

HOSTILE = "</title><img src=x onerror=alert(1)>{{7*7}}"
LOGIN = {"username": "anyone", "password": SECRET}
WAIT = 90_000
DOCS = Path(__file__).parents[2] / "docs" / "listener.md"
NGINX = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
  access_log access.log combined;
  client_body_temp_path body; proxy_temp_path proxy;
  fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
  server {{
    listen 127.0.0.1:{port} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem;
    {documented}
    location /bare {{ proxy_pass {listener}/; }}
  }}
}}
"""


@contextmanager
def tab_of(browser, **options):
    """A page that fails the test if a script errs, the policy is broken or a dialog opens."""
    with browser.new_context(http_credentials=LOGIN, ignore_https_errors=True, **options) as tabs:
        tabs.set_default_timeout(WAIT)
        page, faults = tabs.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        yield page
    assert faults == []


@pytest.fixture
def proxy(tmp_path):
    """Starts nginx with TLS. It has the docs' prefix, and one that adds no missing slash."""
    if not (nginx := shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")):
        pytest.skip("needs nginx")
    certify = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=x"
    subprocess.run(certify.split(), cwd=tmp_path, check=True, capture_output=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    snippet = re.search(r"```nginx\n(.*?)```", DOCS.read_text(encoding="utf-8"), re.DOTALL)[1]

    @contextmanager
    def in_front_of(listener):
        documented = snippet.replace("http://127.0.0.1:9090", listener)
        config = NGINX.format(port=port, documented=documented, listener=listener)
        (tmp_path / "nginx.conf").write_text(config)
        with subprocess.Popen([nginx, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]) as run:
            try:
                eventually(lambda: run.poll() is not None or (tmp_path / "nginx.pid").exists())
                yield f"https://127.0.0.1:{port}"
            finally:
                run.terminate()

    return in_front_of


def test_from_the_overview_to_each_link_on_a_real_server(live, browser, tmp_path):
    votes = ["cat cat dog", "dog dog dog", "bird bird bird", "cat dog bird", "cat cat"]
    project, tasks = live.pets(*votes, title=HOSTILE, maximum_annotations=3)
    (options := tmp_path / "ls-misc.toml").write_text("[export]\nmin-confidence = 0.6\n")
    listener = Listener(tmp_path, live.env)
    with listener, tab_of(browser, viewport={"width": 390, "height": 400}) as page:
        listener.start("--project", project, "--poll", 0.5, "--config", options)
        page.goto(listener.url.replace("//", f"//anyone:{SECRET}@"))
        expect(page.locator(".progress")).to_contain_text("4 of 5 tasks finished", timeout=WAIT)
        assert f"Open the overview at {listener.url}/" in listener.log
        assert page.locator("h2 bdi").inner_text() == HOSTILE
        assert live.api("GET", "dm/views/", project=project) == []

        page.click("summary")
        scrolled = page.evaluate("scrollY")
        live.annotate(tasks[-1], 3, "cat")
        tab = live.json("review", "--project", project)["url"]
        expect(page.locator(".progress")).to_contain_text("5 of 5 tasks finished", timeout=WAIT)
        expect(page.get_by_text("Review tab", exact=True)).to_have_attribute(
            "href", tab, timeout=WAIT
        )
        expect(page.locator("details[open] summary")).to_be_focused()
        assert scrolled > 0
        assert page.evaluate("scrollY") == pytest.approx(scrolled, abs=100)

        live.api("PATCH", f"projects/{project}/", {"show_collab_predictions": False})
        expect(page.locator("aside")).to_contain_text("no longer follows our scores", timeout=WAIT)
        eventually(lambda: "no longer follows our scores" in listener.log)

        for name, ending in (("CSV", "csv"), ("JSON", "json")):
            with page.expect_download() as download:
                page.get_by_role("link", name=name).click()
            assert download.value.suggested_filename == f"project-{project}.{ending}"
            output = tmp_path / f"labels.{ending}"
            live.run("export", "--project", project, "--output", output, "--config", options)
            assert download.value.path().read_bytes() == output.read_bytes()
            assert ("Pet 1" in output.read_text(), "Pet 3" in output.read_text()) == (True, False)

        listener.kill()
        expect(page.get_by_role("alert")).to_contain_text("cannot be reached", timeout=WAIT)
        listener.start("--project", project)
        expect(page.locator("#offline")).to_be_hidden(timeout=WAIT)
        assert SECRET not in page.content() + listener.log


def test_behind_a_proxy_with_tls_and_a_prefix(fake, browser, proxy, tmp_path):
    project, tasks = fake.pets("cat cat dog", "dog dog", title="Pets")
    with Listener(tmp_path, fake.env) as listener, proxy(listener.url) as outside:
        listener.start("--project", project, "--poll", 3600)
        for address in ("/ls-misc/", "/ls-misc", "/bare"):
            with tab_of(browser) as page:
                page.goto(outside + address, wait_until="commit")
                page.wait_for_url(inside := f"{outside}{address.rstrip('/')}/")
                expect(page.locator(".progress")).to_contain_text("5 annotations", timeout=WAIT)
                with page.expect_download() as download:
                    page.get_by_role("link", name="CSV").click()
                assert "Pet 0" in download.value.path().read_text()
                page.get_by_role("link", name="Week").click()
                page.wait_for_url(f"{inside}?days=7")
                page.get_by_role("link", name="Report").click()
                page.wait_for_url(f"{inside}report?project={project}")
                assert page.locator("h1").inner_text() == "Pets"

        with tab_of(browser) as page:
            page.goto(f"{outside}/ls-misc/")
            fake.annotate(tasks[1], 3, "dog")
            event = {"action": "TASKS_CREATED", "tasks": "large " * 500_000}
            reply = page.request.post(f"{outside}/ls-misc/webhook?project={project}", data=event)
            assert reply.json() == {"status": "accepted"}
            expect(page.locator(".progress")).to_contain_text("6 annotations", timeout=WAIT)
            listener.kill()  # The proxy now answers with a page of its own.
            expect(page.get_by_role("alert")).to_contain_text("cannot be reached", timeout=WAIT)
            assert page.locator("h2 bdi").inner_text() == "Pets"
    assert SECRET not in (tmp_path / "access.log").read_text()


def test_a_failed_export_is_explained_above_a_live_overview(fake, browser, tmp_path):
    project, (task,) = fake.pets("cat", **OVERLAP_OF_2)
    with Listener(tmp_path, fake.env) as listener, tab_of(browser) as page:
        listener.start("--project", project, "--poll", 0.2)
        assert listener.request("GET", "/export").json()["error"]
        page.goto(listener.url)
        page.get_by_role("link", name="CSV").click()
        expect(page.get_by_role("alert")).to_contain_text(f"export of project {project} failed")
        page.wait_for_url(f"{listener.url}/")
        fake.annotate(task, 2, "cat")
        expect(page.locator(".progress")).to_contain_text("2 annotations", timeout=WAIT)
        page.get_by_role("link", name="Dismiss").click()
        expect(page.locator("#export-error")).to_have_count(0)


def cards(count):
    """Projects in every state, with hostile and overlong text wherever users' text goes."""
    text, states = HOSTILE + "W" * 80, ["ok", "failing", "waiting", "lost-votes", "starting"]
    last = replace(LAST, alpha={f"{text}{n}": n / 10 - 0.1 for n in range(9)})
    points = [replace(last, time=time.time() - age, finished=age % 40) for age in range(9, 0, -1)]
    for project in range(count):
        yield Card(
            title=text,
            status=ProjectStatus(project=project, state=states[project % 5], detail=text),
            is_gone=project == 6,
            points=points[: project % 10 or 9] if project % 5 < 4 else (),
            history_problem=text,
            findings=[Finding("act", f"{n}{text}", text, text, text) for n in range(project + 1)],
            tasks_url=f'http://studio.example.com/"{text}',
            review_tab=project,
        )


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (320, "dark")])
def test_text_stays_text_and_nothing_spills_over(browser, width, scheme):
    with tab_of(browser, viewport={"width": width, "height": 800}, color_scheme=scheme) as page:
        html = render_overview(list(cards(40)), options_error=HOSTILE)
        page.route("**/*", lambda route: route.fulfill(body=html, content_type="text/html"))
        page.goto("http://127.0.0.1/")
        assert (page.locator(".project").count(), page.locator("img").count()) == (40, 0)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        paper = page.evaluate("getComputedStyle(document.documentElement).backgroundColor")
        assert (int(re.findall(r"\d+", paper)[0]) < 128) == (scheme == "dark")

        # Whatever changes, the page becomes the one that a reload would give.
        page.locator("#project-5 nav a").first.focus()
        html = render_overview([c for c in cards(8) if c.status.project not in (0, 3)], days=7)
        expect(page.locator(".project")).to_have_count(6, timeout=WAIT)
        expect(page.locator("#project-5 nav a").first).to_be_focused()
        same = """html => document.querySelector("main").isEqualNode(
            new DOMParser().parseFromString(html, "text/html").querySelector("main"))"""
        assert page.evaluate(same, html)
