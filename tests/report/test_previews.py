"""What a listed task looks like, apart from its pictures."""

import base64
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ls_misc.report import render_html, render_json
from ls_misc.report.tasks.previews import objects_in, previews_of
from tests.questions.drawn import link, span
from tests.questions.shapes.samples import SAMPLES
from tests.report.test_regions import NAMES, report, sketch_of

CHAT = [{"role": "user", "content": "Is <b>this</b> bold?"}, {"role": "bot", "content": "No."}]
SAID = "user: Is <b>this</b> bold?; bot: No."
PAGE = "<div><style>p {}</style><h1>Cats</h1>\n<p>Tom &amp;\n <b>Felix</b></p></div>"
SERIES = {"time": list(range(50)), "level": [0.5] * 50}


def shown(value, tag=None):
    objects = tag and objects_in(f'<View><{tag} name="it" value="$field"/></View>', ())
    return list(map(str, previews_of({"field": value}, objects)))


@pytest.mark.parametrize(
    ("tag", "value", "expected"),
    [
        ("Text", PAGE, [PAGE]),
        ("Text", "https://example.com/a.png", ["https://example.com/a.png"]),
        ('Text valueType="url"', "/data/upload/3/0a1b2c3d-story.txt", ["Text story.txt"]),
        ('Text encoding="base64"', base64.b64encode("Café".encode()).decode(), ["Café"]),
        ("HyperText", f'{PAGE}<embed src="/a/b.pdf">', ["Cats\nTom & Felix", "PDF b.pdf"]),
        ('Paragraphs nameKey="n" textKey="t"', [{"n": "A", "t": "Hi", "text": "x"}], ["A: Hi"]),
        ("Chat", CHAT, [SAID]),
        (
            "List",
            [{"id": 7, "title": "Cats"}, {"id": 8, "html": "<i>Dogs</i>"}],
            ["7: Cats; 8: Dogs"],
        ),
        ("Table", '{"Brand": "Acme", "Sizes": [1, 2]}', ["Brand: Acme; Sizes: 1, 2"]),
        ("Audio", "/data/local-files/?d=calls/first%20call", ["Audio first call"]),
        ("Video", "https://user:word@example.com/a@2x.mp4?signature=b", ["Video a@2x.mp4"]),
        ("TimeSeries", json.dumps(SERIES), ["Time series"]),
        ("Image", None, []),
        (None, PAGE, ["Cats\nTom & Felix"]),
        (None, "<script>alert(1)</script>", ["<script>alert(1)</script>"]),
        (None, json.dumps(CHAT), [SAID]),
        (None, SERIES, ["Time series"]),
        (
            None,
            ["s3://pets/cat.JPG", "/data/upload/1/dog.webp"],
            ["Image cat.JPG", "Image dog.webp"],
        ),
        (None, "data:audio/wav;base64,UklGRg==", ["Audio"]),
        (None, base64.b64encode(bytes(range(256))).decode(), ["Encoded data"]),
        (None, "https://user:word@example.com/pets?key=a", ["Web page example.com/pets"]),
        (None, "/r/cats", ["/r/cats"]),
    ],
)
def test_a_field_is_shown_as_what_it_is(tag, value, expected):
    assert shown(value, tag) == expected


PIECES = ["<", ">", "<![", "<img src=", "data:image/png", ",", "http://", "/", "[", '"', " ", "a"]
TEXTS = st.lists(st.sampled_from(PIECES)).map("".join)
KEYS = st.sampled_from(["text", "html", "role", "other"])
VALUES = st.recursive(
    st.none() | st.floats() | TEXTS, lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner)
)


@given(VALUES)
def test_any_value_can_be_shown_briefly(value):
    for tag in (None, "Text", "HyperText", "Image", "Paragraphs", "Table", "List", "TimeSeries"):
        assert all(len(text) < 2000 for text in shown(value, tag))


def test_only_what_annotators_saw_is_shown_and_json_holds_no_bytes():
    config = NAMES.replace("<View>", '<View><Header value="On $meta.topic"/><Image value="$logo"/>')
    logo = "data:image/png;base64,QllURVM="
    data = {"text": "Ada", "meta": {"topic": "names", "key": "A"}, "customer": "B", "logo": logo}
    found = report(config, ([span("Ada", "Person")], []), data=data, label_config=config)
    panels = found.tasks["1"].shown("entity", None).rows
    assert [str(panel.preview) for panel in panels] == ["Ada", "On names", "Image"]
    content = json.loads(render_json(found))["tasks"]["1"]
    assert list(content) == ["fields", "url"]
    assert dict(content["fields"]["rows"]).keys() == {"text", "meta", "logo"}
    assert "QllURVM" not in render_json(found) + render_html(found)


@pytest.mark.parametrize(
    ("control", "expected"),
    [
        ("ParagraphLabels", "<b>A:</b> Who came?<br><b>B:</b> 😀 [Felix the Cat] Junior did."),
        ("HyperTextLabels", "😀😀 Tom met<br>😀 [Felix the Cat] Junior in Paris."),
    ],
)
def test_spans_keep_their_speakers_and_paragraphs(control, expected):
    sample = next(sample for sample in SAMPLES.values() if sample.control == control)
    page = render_html(report(sample.config, ([], *[sample.result()] * 2), data=sample.data))
    assert expected in re.sub('<mark class="missed">(.*?)</mark>', r"[\1]", page)


def test_a_long_dialogue_is_cut_to_the_dispute_and_its_speaker():
    sample = next(sample for sample in SAMPLES.values() if sample.control == "ParagraphLabels")
    data = {"thing": [{"author": "A", "text": "Well. " * 99}, sample.data["thing"][1]]}
    found = report(sample.config, ([], *[sample.result()] * 2), data=data)
    pieces = sketch_of(found).lines.rows[0].parts
    assert [(piece.opens, piece.text[:3]) for piece in pieces if piece.opens] == [
        ("A", " … "),
        ("B", "😀 "),
    ]


def test_a_disputed_relation_is_highlighted_in_its_text():
    ada, paris = span("Ada", "Person"), span("Paris", "Place")
    found = report(NAMES, ([ada, paris, link(ada, paris)], [ada, paris]))
    (row,) = found.questions[1].disputed.rows
    (panel,) = found.tasks["1"].shown("relations", row.item).rows
    assert [piece.text for piece in panel.line.parts if piece.standing] == ["Ada", "Paris"]
