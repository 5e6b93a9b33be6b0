"""MOTChallenge: a folder for each video, with a line for each track on each frame that shows it."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from ls_misc.engine.regions.geometry.tracks.playback import Track, corners_of
from ls_misc.output.atomic import atomic_folder, atomic_write
from ls_misc.output.examples import Example, class_ids
from ls_misc.output.formats.images import plain_path
from ls_misc.output.formats.training import TrainingWriter
from ls_misc.output.options import Output
from ls_misc.output.serialise import csv_line
from ls_misc.questions.regions.shapes.base import Size, brief
from ls_misc.questions.regions.shapes.video_rectangle import Video, VideoRectangle
from ls_misc.run import Run

_NO_CLASS = -1
_FRAMES_AT_ONCE = 50_000


class Mot(TrainingWriter):
    title = "MOT"
    holds = "video tracks"
    shapes = (VideoRectangle,)
    needs_labels = False

    def why_unfit(self, example: Example) -> str | None:
        return None if example.content else "no video in its data"

    def write_examples(
        self, output: Output, run: Run, examples: Sequence[Example]
    ) -> Sequence[Example]:
        assert output.video_size, "Output.check asks for it"
        classes = class_ids(run, self.shapes, first=1)
        by_id = {number: " ".join(name.split()) for name, number in classes.items()}
        labels = [by_id.get(n, f"unused-{n}") + "\n" for n in range(1, max(by_id, default=0) + 1)]
        with atomic_folder(output.path) as folder:
            rows = [["task", "video", "folder"]]
            for example in examples:
                name = f"{example.number:04}-{plain_path(example).stem}"
                _write_video(folder / name, example, classes, output.video_size)
                (folder / name / "gt" / "labels.txt").write_text("".join(labels), "utf-8")
                rows.append([str(example.task), example.content, name])
            with atomic_write(folder / "videos.csv") as stream:
                stream.writelines(map(csv_line, rows))
        return examples


def _write_video(folder: Path, example: Example, classes: Mapping[str, int], size: Size) -> None:
    places = [VideoRectangle().read(region.fields, None) for region in example.regions]
    (folder / "gt").mkdir(parents=True)
    with (folder / "gt" / "gt.txt").open("w", encoding="ascii", newline="") as file:
        for number, (region, place) in enumerate(zip(example.regions, places, strict=True), 1):
            class_id = classes[region.labels[0]] if region.labels else _NO_CLASS
            file.writelines(_lines(place.shape, number, class_id, size))
    facts = {"name": folder.name, "imWidth": size[0], "imHeight": size[1]}
    # Only a track tells a video's length.
    if places:
        video: Video = max(place.stored[0] for place in places)
        length = max(video.n_frames, *(place.shape.last for place in places))
        facts |= {"frameRate": brief(video.rate, 3), "seqLength": length}
    lines = ["[Sequence]\n", *(f"{key}={fact}\n" for key, fact in facts.items())]
    (folder / "seqinfo.ini").write_text("".join(lines), "utf-8")


def _lines(track: Track, number: int, class_id: int, size: Size) -> Iterator[str]:
    """Yield frame, track, left, top, width, height, 1, class and 1. A turned box is enclosed."""
    for start in range(max(track.first, 1), track.last + 1, _FRAMES_AT_ONCE):
        frames = np.arange(start, min(start + _FRAMES_AT_ONCE, track.last + 1))
        boxes, shows = track.at(frames)
        corners = corners_of(boxes[shows], size) * size / 100
        upright = np.hstack([corners.min(axis=1), np.ptp(corners, axis=1)]).round(3) + 0.0
        for frame, (x, y, w, h) in zip(frames[shows].tolist(), upright.tolist(), strict=True):
            yield f"{frame},{number},{x},{y},{w},{h},1,{class_id},1\n"
