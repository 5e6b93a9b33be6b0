"""The pictures in a report: where they come from, their limits, and the marks on them."""

import base64
import io
import pickle
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import numpy as np
import pytest
import requests
from PIL import Image

import ls_misc
from ls_misc.errors import InputError
from ls_misc.quality.figures import WHOLE
from ls_misc.report import render_html
from ls_misc.report.tasks.thumbnails import thumbnails
from ls_misc.settings import Network, Server
from ls_misc.studio.media import MAX_BYTES
from ls_misc.workflows.pictures import MAX_EMBEDDED, MAX_FILES, MAX_SECONDS, PictureLoader
from tests.faults import Clock
from tests.live import choice
from tests.questions.drawn import BOXES, box, on_image, said_of
from tests.questions.helpers import aggregate, choices, task
from tests.questions.shapes.samples import data_url
from tests.report.reports import report_from
from tests.report.test_regions import report

RED, BLUE = (255, 0, 0), (0, 0, 255)
PETS = on_image(choices("pet", "cat", "dog", toName="image"))
TIE = [choice(pet, to_name="image") for pet in ("cat", "dog")]


def saved(image, kind="png", **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def photo(x=10, y=20, width=60, height=50):
    """Blue, with a red patch at these percents. It is stored on its side, as cameras do."""
    image = Image.new("RGB", (1000, 500), BLUE)
    image.paste(RED, (10 * x, 5 * y, 10 * (x + width), 5 * (y + height)))
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x013B: "The photographer"})
    turned = image.transpose(Image.Transpose.ROTATE_90)
    return saved(turned, "jpeg", exif=exif, comment="The photographer")


def content_of(picture):
    return base64.b64decode(picture.source.partition(",")[2])


def colour(content, x=0.5, y=0.5):
    image = Image.open(io.BytesIO(content)).convert("RGB")
    return pytest.approx(image.getpixel((x * image.width, y * image.height)), abs=45)


@pytest.mark.parametrize(
    ("image", "kind", "expected"),
    [
        (Image.new("RGBA", (9, 9), (0, 0, 0, 0)), "png", (221, 221, 221)),
        (Image.new("I;16", (900, 9), 0x8000), "png", (128, 128, 128)),
        (Image.new("CMYK", (9, 900), (0, 255, 255, 0)), "jpeg", RED),
        (Image.new("RGB", (5000, 1), RED).quantize(), "gif", RED),
    ],
)
def test_colours_are_as_a_browser_shows_them(image, kind, expected):
    assert colour(content_of(thumbnails(saved(image, kind), [WHOLE])[WHOLE])) == expected


def test_a_photo_is_upright_and_loses_its_metadata():
    picture = thumbnails(photo(), [WHOLE])[WHOLE]
    assert picture.size == (400, 200)
    assert [colour(content_of(picture), x, 0.3) for x in (0.15, 0.85)] == [RED, BLUE]
    assert b"photographer" not in content_of(picture)


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (lambda: b'<svg xmlns="http://www.w3.org/2000/svg"/>', "such as SVG"),
        (lambda: photo()[:2000], "damaged"),
        (lambda: saved(Image.new("1", (10_000, 10_000))), "over 50 million pixels"),
    ],
)
def test_what_is_not_a_small_picture_is_refused(content, reason):
    with pytest.raises(InputError, match=reason):
        thumbnails(content(), [WHOLE])


class Stub:
    """In place of the network, for addresses and faults that a real server does not have."""

    def __init__(self, reply=lambda request: httpx.Response(200, content=photo())):
        self.asked, self.reply, self.clock = [], reply, Clock()
        network = Network(httpx.MockTransport(self.answer))
        server = self.clock.drive(Server("http://studio.test/ls", "token", network=network))
        self.pictures = PictureLoader(server, "https://public.test")

    def answer(self, request):
        self.asked.append(str(request.url).removeprefix("http://studio.test/ls/"))
        return self.reply(request)

    def report(self, addresses):
        data = {n: {"image": address} for n, address in enumerate(addresses, 1)}
        decision = aggregate(PETS, *(task(n, *TIE) for n in data))
        report = report_from(decision, task_data=lambda ids: data, project=3, label_config=PETS)
        return self.pictures.embed(report)

    def panels(self, addresses):
        tasks = self.report(addresses).tasks
        return [tasks[str(n + 1)].shown("pet", None).rows[0] for n in range(len(tasks))]


def uploads(n):
    return [f"/data/upload/3/{number}.png" for number in range(n)]


def test_an_address_only_picks_a_file_on_the_server():
    routes = {
        "/data/upload/3/a.png?next=/api": "data/upload/3/a.png",
        "/ls/data/upload/3/b c%3F.png": "data/upload/3/b%20c%3F.png",
        "http://studio.test:80/ls/data/upload/3/c.png": "data/upload/3/c.png",
        "https://public.test/data/local-files/?d=a%26b&x=1": "data/local-files/?d=a%26b",
        "upload/3/d.png": "storage-data/uploaded/?filepath=upload%2F3%2Fd.png",
        "s3://pets/a.png": "projects/3/resolve/?fileuri=czM6Ly9wZXRzL2EucG5n",
    }
    refused = [
        "/api/tasks/1/",
        "/api/tasks/1/?a=/data/upload/3/a.png",
        *(f"/data/upload/{up}/{up}/api/tasks/1" for up in ("..", "%2e%2e", "%252e%252e", "..;")),
        "http://studio.test/other/data/upload/3/a.png",
        "http://studio.test:81/ls/data/upload/3/a.png",
        "http://studio.test@other.test/ls/data/upload/3/a.png",
        "//other.test/data/upload/3/a.png",
        "upload/3/\ud83d",
        "s3://pets/" + "a" * 60_000,
        "data:image/png;base64,é",
    ]
    stub = Stub()
    panels = stub.panels([*routes, *refused])
    assert sorted(stub.asked) == sorted(routes.values())
    assert [bool(panel.missing) for panel in panels] == [False] * 6 + [True] * len(refused)
    assert len({panel.picture for panel in panels[:6]}) == 1


def test_a_failure_costs_one_picture_and_is_tried_again_later():
    def reply(request):
        number = int(request.url.path[-5])
        if number == 0:
            raise httpx.ReadError("reset")
        return [
            httpx.Response(303, headers={"Location": "http://other.test/a.png"}),
            httpx.Response(500),
            httpx.Response(200, content=iter([bytes(MAX_BYTES // 2)] * 3)),
            httpx.Response(200, content=photo()),
        ][number - 1]

    stub = Stub(reply)
    reasons = ["broke off", "another address", "status 500", "over 20 MB", ""]
    for wait, n_asked in (0, 5), (60, 5), (600, 9):
        stub.clock.sleep(wait)
        panels = stub.panels(uploads(5))
        assert all(why in panel.missing for why, panel in zip(reasons, panels, strict=True))
        assert (panels[4].picture.size, len(stub.asked)) == ((400, 200), n_asked)


def test_a_server_that_has_had_enough_is_left_alone():
    stub = Stub(lambda request: httpx.Response(429))
    assert all("429" in panel.missing for panel in stub.panels(uploads(3)))
    assert len(stub.asked) == 1


def test_time_is_limited_and_the_next_report_goes_on():
    def reply(request):
        stub.clock.sleep(MAX_SECONDS * 0.4)
        return httpx.Response(200, content=photo())

    stub = Stub(reply)
    for n_shown in 2, 4:
        assert sum(bool(panel.picture) for panel in stub.panels(uploads(9))) == n_shown
    assert len(stub.asked) == len(set(stub.asked)) == 6


def test_number_and_page_size_are_limited():
    dot = saved(Image.new("L", (1, 1)))
    stub = Stub(lambda request: httpx.Response(200, content=dot))
    assert "room" in stub.panels(uploads(MAX_FILES + 1))[-1].missing
    assert len(stub.asked) == MAX_FILES

    def noise(request):
        pixels = np.random.default_rng(len(stub.asked)).bytes(400 * 400 * 3)
        return httpx.Response(200, content=saved(Image.frombytes("RGB", (400, 400), pixels), "bmp"))

    stub = Stub(noise)
    page = render_html(stub.report(uploads(60)))
    assert 0.9 * MAX_EMBEDDED < len(page) < 1.1 * MAX_EMBEDDED
    assert len(stub.asked) < 60


def test_marks_go_on_their_own_image_or_on_none():
    red, blue = (data_url("image/png", saved(Image.new("RGB", (4, 2), c))) for c in (RED, BLUE))
    listed = on_image(
        BOXES, choices("coat", "a", "b", toName="image", perRegion="true"), image='valueList="$all"'
    )
    paired = on_image(BOXES).replace("<View>", '<View><Image name="other" value="$first"/>')

    def marked(config, data, *votes, known=True):
        found = report(config, votes, data=data, label_config=config * known)
        (shown,) = PictureLoader().embed(found).tasks["1"].panels.values()
        return [colour(content_of(panel.picture)) for panel in shown.rows if panel.marks]

    second, both = box(5, 5, item_index=1), {"first": red, "image": blue}
    coats = ([second, said_of(second, "coat", "choices", [coat])] for coat in "ab")
    assert marked(listed, {"all": [red, blue, red]}, [second], []) == [BLUE]
    assert marked(listed, {"all": [red, blue, red]}, *coats) == [BLUE]
    assert marked(paired, both, [box(5, 5)], []) == [BLUE]
    assert marked(paired, {"first": red}, [box(5, 5)], []) == []
    assert marked(paired, {"a": blue}, [box(5, 5)], [], known=False) == [BLUE]
    assert marked(paired, {"a": blue, "b": red}, [box(5, 5)], [], known=False) == []


@contextmanager
def another_host():
    """A second server on loopback, and the requests that reach it."""
    heard = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            heard.append(self.path)
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_port}", heard
        server.shutdown()


def upload(live, content):
    project = live.project(PETS)
    url, headers = (
        f"{live.url}/api/projects/{project}/import",
        {"Authorization": f"Token {live.token}"},
    )
    with requests.Session() as http:
        http.trust_env = False
        http.post(url, files={"cat.jpg": content}, headers=headers).raise_for_status()
    return live.api("GET", "tasks/", project=project)["tasks"][0]["data"]["image"]


def test_boxes_lie_on_uploaded_photos_in_a_page_that_needs_no_network(live, browser, tmp_path):
    project, path = live.project(on_image(BOXES)), tmp_path / "report.html"
    large, small = (10, 20, 60, 50), (80, 70, 6, 10)
    first = upload(live, photo(*large))
    with another_host() as (host, heard):
        images = [
            (first, large),
            (live.url + upload(live, photo(*small)), small),
            (live.url + first, large),
            (f"http://{host}/data/upload/1/far.jpg?key=private", large),
            ("/data/upload/1/gone.jpg", large),
        ]
        tasks = []
        for address, (x, y, width, height) in images:
            votes = [box(x, y, "cat", width, height)], []
            annotations = [live.annotation(n, vote) for n, vote in enumerate(votes, 1)]
            tasks.append({"data": {"image": address}, "annotations": annotations})
        ids = live.add_tasks(project, tasks)
        live.run("report", "--project", project, "--output", path)
    html, events = path.read_text(encoding="utf-8"), []
    assert (heard, html.count("data:image/")) == ([], 2)
    assert not any(secret in html for secret in (live.token, "private", "/data/upload"))

    with browser.new_page(viewport={"width": 360, "height": 800}, device_scale_factor=2) as page:
        for kind in ("request", "console", "pageerror"):
            page.on(kind, lambda event: events.append(event))
        page.goto(f"{path.as_uri()}#q1-disputed")
        rows = [page.locator(".sketch", has_text=f"Task {number}") for number in ids]
        for row in rows[:3]:
            drawn = row.locator("figure", has_text="annotator-1").locator("path:not(.halo)")
            drawn.scroll_into_view_if_needed()
            x, y, width, height = drawn.bounding_box().values()
            around = {"x": x - 5, "y": y - 5, "width": width + 10, "height": height + 10}
            shot = page.screenshot(clip=around)
            across = [colour(shot, at) for at in (0.01, 0.3, 0.7, 0.99)]
            assert across == [BLUE, RED, RED, BLUE]
        assert f"far.jpg is not shown: it is on another server ({host})" in rows[3].inner_text()
        assert "gone.jpg is not shown: Label Studio answered" in rows[4].inner_text()
        assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert [event.url.split("#")[0] for event in events] == [path.as_uri()]

    live.run("report", "--project", project, "--output", path, "--no-images")
    assert "data:image/" not in path.read_text(encoding="utf-8")
    result = ls_misc.read(project, url=live.url, api_key=live.personal_token or live.token)
    for images, n_pictures in (True, 2), (False, 0):
        result.write_report(path, images=images)
        assert path.read_text(encoding="utf-8").count("data:image/") == n_pictures
    assert (live.personal_token or live.token).encode() not in pickle.dumps(result)
