"""A small project for each kind of region, with data that the editor can load offline.

``SAMPLES[name].result(nudge)`` is one correct region. Small nudges, such as 0 to 2, give what
different people would mark of the same object.
"""

import base64
import io
import math
import tempfile
import wave
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from urllib.parse import quote

import numpy as np
from PIL import Image

from ls_misc.questions.regions.shapes import shape_for

WIDTH, HEIGHT = 400, 200
SIZE = {"original_width": WIDTH, "original_height": HEIGHT, "image_rotation": 0}
LABELS = ("Cat", "Dog")
SECONDS = 4
TEXT = "😀😀 Tom met\r\nFelix the Cat Junior in Paris."
HTML = "<p>😀😀 Tom met</p><p>😀 Felix the Cat Junior in Paris.</p>"
PHRASES = [
    {"author": "A", "text": "Who came?"},
    {"author": "B", "text": "😀 Felix the Cat Junior did."},
]
NAMES = ("Felix the Cat", "Felix the Cat Junior", "the Cat")
TIME_FORMAT = "%Y-%m-%d %H:%M:%S"


def data_url(kind, content):
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def picture():
    rows, columns = np.indices((HEIGHT, WIDTH))
    squares = np.where((rows // 20 + columns // 40) % 2, 200, 240).astype(np.uint8)
    Image.fromarray(squares).save(file := io.BytesIO(), "png")
    return data_url("image/png", file.getvalue())


def recording(rate=8000):
    times = np.arange(SECONDS * rate) / rate
    with wave.open(file := io.BytesIO(), "wb") as sound:
        sound.setparams((1, 2, rate, 0, "NONE", ""))
        sound.writeframes((9000 * np.sin(1400 * times) * np.sin(3 * times)).astype("<i2").tobytes())
    # The player adds a query to the URL, which would spoil base64.
    return f"data:audio/wav,{quote(file.getvalue(), safe='')}"


def film():
    """Two seconds at the editor's 24 frames a second. OpenCV comes with the SDK."""
    import cv2

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "film.webm")
        writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"VP80"), 24, (64, 48))
        for frame in range(48):
            writer.write(np.full((48, 64, 3), 5 * frame, np.uint8))
        writer.release()
        return data_url("video/webm", path.read_bytes())


def moment(minutes):
    return (datetime(2024, 2, 29, 23, 30) + timedelta(minutes=minutes)).strftime(TIME_FORMAT)


def series(time):
    return {"time": [time(n) for n in range(60)], "level": [math.sin(n / 5) for n in range(60)]}


def on_image(size=SIZE, **value):
    return {**size, "value": value}


def mask_fields(pixels, opacity=255):
    from label_studio_sdk.converter.brush import mask2rle

    size = {**SIZE, "original_width": pixels.shape[1], "original_height": pixels.shape[0]}
    return on_image(size, format="rle", rle=mask2rle((pixels * opacity).astype(np.uint8)))


def box(n, rotation=0):
    return on_image(x=30 + n, y=20, width=30, height=20 + n, rotation=rotation)


def polygon(n):
    return on_image(points=[[20 + n, 20], [60, 25 + n], [50, 80], [25, 60 - n]], closed=True)


def ellipse(n):
    return on_image(x=50 + n, y=50, radiusX=20, radiusY=15 + n, rotation=20)


def keypoint(n):
    return on_image(x=30 + n / 4, y=60 - n / 4, width=0.5)


def bitmask_fields(opacity):
    """As the editor stores it: black, with this opacity from 0 to 255."""
    pixels = np.zeros((*opacity.shape, 4), np.uint8)
    pixels[..., 3] = opacity
    Image.fromarray(pixels).save(file := io.BytesIO(), "png")
    return on_image(imageDataURL=data_url("image/png", file.getvalue()))


def disc(n):
    rows, columns = np.indices((HEIGHT, WIDTH))
    return np.hypot(rows - 100, columns - 150 - 6 * n) < 50


def brush(n):
    return mask_fields(disc(n))


def bitmask(n):
    return bitmask_fields(255 * disc(n))


def text_span(n):
    start = TEXT.index(NAMES[n])
    return {"value": {"start": start, "end": start + len(NAMES[n]), "text": NAMES[n]}}


def _name_in(line, n):
    """In code points, and in UTF-16 units, of which the line's one emoji has two."""
    start = line.index(NAMES[n])
    return start, {"startOffset": start + 1, "endOffset": start + 1 + len(NAMES[n])}


def html_span(n):
    start, offsets = _name_in("😀 Felix the Cat Junior", n)
    start += len("😀😀 Tom met")
    overall = {"start": start, "end": start + len(NAMES[n])}
    nodes = dict.fromkeys(("start", "end"), "/p[2]/text()[1]")
    return {"value": {**nodes, **offsets, "globalOffsets": overall, "text": NAMES[n]}}


def phrase_span(n):
    _, offsets = _name_in(PHRASES[1]["text"], n)
    return {"value": {"start": "1", "end": "1", **offsets, "text": NAMES[n]}}


def segment(n):
    return {"original_length": SECONDS, "value": {"start": 1 + n / 8, "end": 2.5, "channel": 0}}


def time_range(n, time=int):
    return {"value": {"start": time(20 + n), "end": time(40 - n), "instant": False}}


def instant(n):
    return {"value": {"start": 30 + n, "end": 30 + n, "instant": True}}


def frames(n):
    return {"value": {"ranges": [{"start": 10 + n, "end": 30 - n}]}}


def key_frame(frame, x, y=20, *, enabled=True, rotation=0, width=30, height=40):
    place = {"x": x, "y": y, "width": width, "height": height, "rotation": rotation}
    return {"frame": frame, "enabled": enabled, **place, "time": frame / 24}


def track_fields(*key_frames, n_frames=48):
    length = {"framesCount": n_frames, "duration": n_frames / 24}
    return {"value": {**length, "sequence": list(key_frames)}}


def track(n):
    return track_fields(key_frame(1, 10 + n), key_frame(40, 50, 30 + n, enabled=False))


@dataclass(frozen=True)
class Sample:
    """The object is ``thing``, labels come from ``label``, and a bare shape from ``tool``."""

    control: str
    object: str
    content: Callable[[], object]
    fields: Callable[[int], dict]
    attributes: dict = field(default_factory=dict)

    @property
    def is_bare(self):
        return self.object in ("Image", "Video") and not self.control.endswith("Labels")

    @property
    def labeller(self):
        # Label Studio's import refuses plain Labels beside a magic wand.
        beside = "BrushLabels" if self.control == "MagicWand" else "Labels"
        return beside if self.is_bare else self.control

    @property
    def config(self):
        attributes = "".join(f' {name}="{value}"' for name, value in self.attributes.items())
        inside = '<Channel column="level"/>' if self.object == "TimeSeries" else ""
        thing = f'<{self.object} name="thing" value="$thing"{attributes}>{inside}</{self.object}>'
        tag = self.labeller
        option, extra = ("Choice", ' labeling="true"') if tag == "Taxonomy" else ("Label", "")
        options = "".join(f'<{option} value="{label}"/>' for label in LABELS)
        tool = f'<{self.control} name="tool" toName="thing"/>' if self.is_bare else ""
        labels = f'<{tag} name="label" toName="thing"{extra}>{options}</{tag}>'
        return f"<View>{tool}{labels}{thing}</View>"

    @property
    def data(self):
        return {"thing": self.content()}

    @property
    def shape(self):
        attributes = {name.lower(): value for name, value in self.attributes.items()}
        return shape_for(self.control.lower(), self.object.lower(), attributes)

    def result(self, nudge=0, label="Cat", id="region"):
        return self.items(self.fields(nudge), label, id)

    def items(self, fields, label="Cat", id="region"):
        """The result items of one region, from the fields that say where it is."""
        kind = self.labeller.lower()
        value = {**fields["value"], kind: [[label]] if kind == "taxonomy" else [label]}
        common = {**fields, "id": id, "to_name": "thing"}
        if self.control == "VideoRectangle":
            return [{**common, "from_name": "tool", "type": "videorectangle", "value": value}]
        tool = [{**common, "from_name": "tool", "type": self.control.lower()}] * self.is_bare
        return [*tool, {**common, "from_name": "label", "type": kind, "value": value}]


_DRAWN = {
    "Rectangle": box,
    "Polygon": polygon,
    "Ellipse": ellipse,
    "KeyPoint": keypoint,
    "Brush": brush,
    "Bitmask": bitmask,
}
_INLINE = {"valueType": "json", "timeColumn": "time", "overviewWidth": "100%"}
SAMPLES = {
    "text": Sample("Labels", "Text", lambda: TEXT, text_span),
    "text-taxonomy": Sample("Taxonomy", "Text", lambda: TEXT, text_span),
    "hypertext": Sample("HyperTextLabels", "HyperText", lambda: HTML, html_span),
    "hypertext-labels": Sample("Labels", "HyperText", lambda: HTML, html_span),
    "hypertext-taxonomy": Sample("Taxonomy", "HyperText", lambda: HTML, html_span),
    "paragraphs": Sample("ParagraphLabels", "Paragraphs", lambda: PHRASES, phrase_span),
    "audio": Sample("Labels", "Audio", recording, segment),
    "series": Sample("TimeSeriesLabels", "TimeSeries", lambda: series(int), time_range, _INLINE),
    "instant": Sample("TimeSeriesLabels", "TimeSeries", lambda: series(int), instant, _INLINE),
    "dates": Sample(
        "TimeSeriesLabels",
        "TimeSeries",
        lambda: series(moment),
        lambda n: time_range(n, moment),
        {**_INLINE, "timeFormat": TIME_FORMAT},
    ),
    "timeline": Sample("TimelineLabels", "Video", film, frames),
    "track": Sample("VideoRectangle", "Video", film, track),
    "rotated": Sample("RectangleLabels", "Image", picture, lambda n: box(n, 30 + n)),
    "magicwand": Sample("MagicWand", "Image", picture, brush),
    **{
        tool.lower() + suffix: Sample(tool + labels, "Image", picture, draw)
        for tool, draw in _DRAWN.items()
        for suffix, labels in (("", "Labels"), ("-bare", ""))
    },
}
