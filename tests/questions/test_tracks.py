"""Video tracks, from annotations to the consensus."""

import json

import numpy as np
import pytest
from label_studio_sdk._extensions.label_studio_tools.postprocessing.video import extract_key_frames

from benchmarks.common import simulate_tracks as simulated
from benchmarks.regions.video_tracks import id_counts, played, true_boxes
from ls_misc.engine.regions.geometry.boxes import Boxes
from ls_misc.engine.regions.geometry.tracks.playback import USUAL_PICTURE, box_iou, corners_of
from ls_misc.questions.base import UnusableAnswerError
from ls_misc.records.signature import digest
from tests.live import run
from tests.questions.helpers import annotation, item
from tests.questions.shapes.samples import SAMPLES, key_frame, track_fields

TRACK = SAMPLES["track"]
CONFIG = TRACK.config.replace(
    "</View>",
    '<Labels name="more" toName="thing"><Label value="Bird"/></Labels>'
    '<Choices name="gait" toName="thing" perRegion="true">'
    '<Choice value="walks"/><Choice value="runs"/></Choices>'
    '<Choices name="weather" toName="thing"><Choice value="sun"/><Choice value="rain"/></Choices>'
    "</View>",
)


def rightwards(frame):
    return frame * 0.4


def leftwards(frame):
    return 80 - frame * 0.4


def track(*frames, x=rightwards, label="Cat", hidden_after=(), is_open=False, gait=None, **box):
    """A track with these key frames, in a video of 2,000 frames. ``x`` gives its place."""
    off = {*hidden_after, *([] if is_open else [frames[-1]])}
    keys = (key_frame(f, x(f), enabled=f not in off, **{"width": 10, **box}) for f in frames)
    fields = track_fields(*keys, n_frames=2_000)
    items = TRACK.items(fields, label, f"{label}-{frames[0]}")
    if gait:
        said = {**fields["value"], "choices": [gait]}
        items.append({**items[0], "from_name": "gait", "type": "choices", "value": said})
    return items


def crossing(*frames, swapped=False):
    """A cat and a dog that cross on frame 100."""
    cat, dog = rightwards, leftwards
    if swapped:
        cat, dog = (lambda f: 40 - abs(f - 100) * 0.4), (lambda f: 40 + abs(f - 100) * 0.4)
    return track(*frames, x=cat) + track(*frames, x=dog, label="Dog")


@pytest.fixture
def command(tmp_path):
    def command(name, tasks, *options, config=CONFIG, ok=True):
        (export := tmp_path / "tasks.json").write_text(json.dumps(tasks), encoding="utf-8")
        (markup := tmp_path / "config.xml").write_text(config or "", encoding="utf-8")
        return run(name, export, *(("--label-config", markup) if config else ()), *options, ok=ok)

    return command


def video(*results):
    annotations = [annotation(who, result) for who, result in enumerate(results, 1)]
    return [{"id": 1, "data": {"thing": "/a.mp4"}, "annotations": annotations}]


@pytest.fixture
def merge(command):
    def merge(*results, config=CONFIG):
        printed = command("aggregate", video(*results), "--format", "predictions", config=config)
        return json.loads(printed.stdout)[0]["result"]

    return merge


def keys_of(found):
    """Each track's key frames as (frame, enabled, x), by its label."""
    tracks = [one["value"] for one in found if one["type"] == "videorectangle"]
    by_label = {
        value["labels"][0]: [
            (k["frame"], k["enabled"], round(k["x"], 1)) for k in value["sequence"]
        ]
        for value in tracks
    }
    assert len(by_label) == len(tracks)
    return by_label


STRAIGHT = [(1, True, 0.4), (200, False, 80)]
CROSSED = {"Cat": STRAIGHT, "Dog": [(1, True, 79.6), (200, False, 0)]}


def test_different_key_frames_give_the_fewest_and_the_middle_ends(merge):
    votes = track(3, 50, 204), track(10, 90, 130, 200), track(*range(12, 197, 4))
    assert keys_of(merge(*votes)) == {"Cat": [(10, True, 4), (200, False, 80)]}


def test_a_stretch_is_hidden_if_most_hide_it(merge):
    hides = [track(1, 50 + n, 120 + n, 200, hidden_after=[50 + n]) for n in (0, 4)]
    assert keys_of(merge(hides[0], track(1, 200), track(1, 90, 200))) == {"Cat": STRAIGHT}
    (keys,) = keys_of(merge(*hides, track(1, 200))).values()
    assert [key[:2] for key in keys] == [(1, True), (54, False), (120, True), (200, False)]


@pytest.mark.parametrize("breaks", [(40, None), (40, None, None), (40, 150, None), (40, 90, 150)])
def test_an_object_that_was_broken_in_two_is_one_track(merge, breaks):
    votes = [track(1, at) + track(at + 1, 200) if at else track(1, 200) for at in breaks]
    assert keys_of(merge(*votes)) == {"Cat": STRAIGHT}


@pytest.mark.parametrize(
    ("ends", "end"), [((200, 30), 200), ((200, 30, 30), 30), ((30, 200, 200), 200)]
)
def test_a_track_that_was_given_up_early_is_no_second_object(merge, ends, end):
    (keys,) = keys_of(merge(*(track(1, last) for last in ends))).values()
    assert [frame for frame, *_ in keys] == [1, end]


def test_two_objects_stay_two_if_most_keep_them_apart(merge):
    apart = [track(1, 100 + n) + track(101 + n, 200, label="Dog") for n in (0, 1)]
    found = keys_of(merge(*apart, track(1, 200)))
    assert (found["Cat"][0][0], found["Dog"][-1][0]) == (1, 200)
    assert found["Dog"][0][0] - found["Cat"][-1][0] in (0, 1, 2)


@pytest.mark.parametrize("swaps", ["s--", "-s-", "s-", "-s", "s-s--"])
def test_objects_that_were_swapped_where_they_cross_keep_their_ways(merge, swaps):
    votes = [crossing(1, 30 + n, 100, 200, swapped=s == "s") for n, s in enumerate(swaps)]
    assert keys_of(merge(*votes)) == CROSSED


def test_objects_that_most_see_turn_back_do_turn_back(merge):
    votes = [crossing(1, 30 + n, 100, 200, swapped=n > 0) for n in range(3)]
    assert keys_of(merge(*votes))["Cat"] == [(1, True, 0.4), (100, True, 40), (200, False, 0)]


def unequal_pair(*frames, bounces, swapped):
    """A small cat and a tall dog that meet on frame 100. A swap gives each the other's rest."""
    turns = bounces != swapped
    cat, dog = (one["value"]["sequence"] for one in crossing(*frames, swapped=turns))
    for own, heights in ((cat, (20, 30)), (dog, (30, 20))):
        for key in own:
            key["height"] = heights[swapped and key["frame"] > 100]
    return TRACK.items(track_fields(*cat), "Cat", "cat") + TRACK.items(
        track_fields(*dog), "Dog", "dog"
    )


@pytest.mark.parametrize(("bounces", "swaps"), [(False, "ss-"), (True, "s--"), (True, "s-")])
def test_size_and_direction_together_outvote_one_person(merge, bounces, swaps):
    votes = [
        unequal_pair(1, 30 + n, 100, 104, 200, bounces=bounces, swapped=s == "s")
        for n, s in enumerate(swaps)
    ]
    assert keys_of(merge(*votes))["Cat"][-1] == (200, False, 0 if bounces else 80)


def test_an_object_in_many_pieces_is_one_track(merge):
    pieces = [one for at in range(1, 200, 5) for one in track(at, at + 4)]
    assert keys_of(merge(pieces, track(1, 200))) == {"Cat": STRAIGHT}


def test_a_track_that_was_left_running_ends_with_the_others(merge):
    assert keys_of(merge(track(1, 200, is_open=True), track(1, 70, 200))) == {"Cat": STRAIGHT}
    both = merge(track(1, 200, is_open=True), track(1, 70, 200, is_open=True))
    assert keys_of(both)["Cat"][-1] in [(200, True, 80), (2_000, False, 80)]


def test_tracks_run_on_in_a_video_whose_length_nobody_stored(merge):
    votes = track(1, 200, is_open=True), track(1, 198, is_open=True, y=21)
    for (one,) in votes:
        one["value"] |= {"framesCount": 1, "duration": 0}
    assert keys_of(merge(*votes))["Cat"][-1] == (200, True, 80)


def test_angles_are_averaged_the_shorter_way_and_not_across_corners(merge):
    def angles(*votes):
        (found,) = merge(*(track(1, 200, **{"x": lambda _: 40, **vote}) for vote in votes))
        return [round(key["rotation"]) % 360 for key in found["value"]["sequence"]]

    assert angles({"rotation": 358}, {"rotation": 2}) == [0, 0]
    from_another_corner = {"rotation": 180, "x": lambda _: 50, "y": 60}
    assert angles({"rotation": -1}, {"rotation": 3}, from_another_corner) == [1, 1]


def test_turned_boxes_overlap_nearly_as_their_polygons_do():
    rng = np.random.default_rng(0)
    first = rng.uniform((20, 20, 5, 5, -180), (60, 60, 30, 30, 180), (500, 5))
    second = first + rng.normal(0, (1, 1, 1, 1, 6), first.shape)

    def exact(boxes):
        centres = corners_of(boxes).mean(axis=1) * USUAL_PICTURE
        return np.column_stack([centres, boxes[:, 2:4] * USUAL_PICTURE, boxes[:, 4]])

    errors = box_iou(first, second) - Boxes().similarity(exact(first), exact(second))
    assert np.abs(errors).mean() < 0.03


@pytest.mark.parametrize("config", [CONFIG, None], ids=["config", "no config"])
def test_labels_and_answers_are_voted_on_beside_the_clip_s_question(merge, config):
    def weather(answer):
        return [{**item("weather", "choices", [answer]), "to_name": "thing"}]

    votes = [
        track(1, 200, label="Cat", gait="walks") + weather("sun"),
        track(1, 60, label="Bird", gait="runs") + track(61, 200, label="Bird") + weather("rain"),
        track(1, 90, 200, label="Bird", gait="runs") + weather("sun"),
    ]
    found = {one["from_name"]: one for one in merge(*votes, config=config)}
    assert keys_of(found.values()) == {"Bird": STRAIGHT}
    assert found["gait"]["id"] == found["tool"]["id"]
    assert [found[name]["value"]["choices"] for name in ("gait", "weather")] == [["runs"], ["sun"]]


def test_an_export_with_interpolated_frames_gives_the_same(merge):
    votes = [
        track(1, 50, 120, 200, hidden_after=[50], gait="runs", rotation=170),
        track(3, 198, is_open=True, gait="runs", rotation=171),
    ]
    interpolated = list(map(extract_key_frames, votes))
    assert len(interpolated[1][0]["value"]["sequence"]) > 1_900
    assert merge(*interpolated) == merge(*votes)
    assert digest(interpolated[0]) == digest(votes[0])


def test_a_digest_sees_a_key_frame_and_a_label_but_not_the_time():
    retimed = track(1, 200)
    retimed[0]["value"] |= {"duration": 80.1, "framesCount": 2_001}
    retimed[0]["value"]["sequence"][0]["time"] = 0.04
    others = track(1, 201), track(1, 200, label="Dog"), track(1, 200, is_open=True)
    assert digest(retimed) == digest(track(1, 200)) not in map(digest, others)


def test_the_report_shows_a_swap_as_it_was_drawn(command, tmp_path):
    votes = [crossing(1, 30 + n, 100, 200, swapped=n == 2) for n in range(3)]
    command("report", video(*votes), "--output", page := tmp_path / "report.html")
    text = page.read_text("utf-8")
    assert "2 placed differently" in text
    assert "from frame 1 to 200" in text


def test_the_report_shows_the_pieces_of_a_track_as_one_object(command, tmp_path):
    votes = track(1, 40) + track(41, 200), track(1, 200), track(1, 90, 200)
    command("report", video(*votes), "--output", page := tmp_path / "report.html")
    text = page.read_text("utf-8")
    assert "2 placed differently" in text
    assert "1 extra" not in text


@pytest.mark.parametrize("reviewer", [(), ("--reviewer", "2")], ids=["votes", "ground truth"])
def test_whoever_breaks_or_swaps_tracks_neither_invents_nor_misses(command, tmp_path, reviewer):
    def low(*frames):
        return track(*frames, label="Bird", y=70, height=10)

    swapped = crossing(1, 100, 200, swapped=True)
    votes = [swapped + low(1, 40) + low(41, 200)]
    votes += [crossing(1, 30 + n, 100, 200) + low(1, 90 + n, 200) for n in (0, 1)]
    tasks = [{**video(*votes)[0], "id": number} for number in range(1, 13)]
    command("report", tasks, "--output", figures := tmp_path / "report.json", *reviewer)
    (question,) = json.loads(figures.read_text("utf-8"))["questions"]
    rates = [one for who in question["annotators"] for one in who["faults"].values() if one]
    assert max(rate["value"] for rate in rates) < 0.01


def test_a_ground_truth_stays_as_it_was_drawn(command):
    votes = [track(1, 90) + track(91, 200, label="Dog", is_open=True), track(1, 200), track(2, 200)]
    printed = command("aggregate", video(*votes), "--format", "predictions", "--reviewer", "1")
    assert keys_of(json.loads(printed.stdout)[0]["result"]) == keys_of(votes[0])


def test_simulated_people_are_beaten_with_fewer_key_frames(command):
    tasks, truth = simulated.simulate(6, seed=3)
    printed = command("aggregate", tasks, "--format", "predictions", config=simulated.CONFIG).stdout
    counts, sizes = [], []
    for task, ours, objects in zip(tasks, json.loads(printed), truth, strict=True):
        results = [one["result"] for one in (ours, *task["annotations"])]
        counts.append([id_counts(played(result), true_boxes(objects)) for result in results])
        sizes.append([sum(len(one["value"]["sequence"]) for one in result) for result in results])
    merged, *alone = np.divide(*np.sum(counts, axis=0).T)
    assert merged > max(alone) + 0.03
    assert np.mean(sizes, axis=0)[0] < np.mean(np.array(sizes)[:, 1:])


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        (track_fields(), "empty region"),
        (track_fields(key_frame(1, 5), n_frames=10**8), "more than 10,000,000 frames"),
        (track_fields(*[key_frame(1, 5)] * 200_001), "more than 200,000 key frames"),
    ],
    ids=["empty", "long", "dense"],
)
def test_a_track_past_a_limit_is_refused(fields, reason):
    with pytest.raises(UnusableAnswerError, match=reason):
        TRACK.shape.read(fields, None)


def test_a_video_with_a_pile_of_tracks_is_left_out(command):
    pile = [one for n in range(1_100) for one in track(1 + n, 1_500, x=lambda _: 5)]
    tasks = [*video(pile), {**video(track(1, 9))[0], "id": 2}]
    said = command("aggregate", tasks, ok=False).output
    assert "task 1 has more than 500,000 pairs of regions that overlap" in said


def test_relinked_tracks_are_written_once_and_their_acceptance_is_no_vote(live, tmp_path):
    project = live.project(CONFIG)
    votes = [crossing(1, 30 + n, 100, 200, swapped=n == 0) for n in range(3)]
    annotations = [live.annotation(who, result) for who, result in enumerate(votes, 1)]
    (task,) = live.add_tasks(project, [{"data": {"thing": "/a.mp4"}, "annotations": annotations}])
    live.run("sync", "--project", project)
    (written,) = live.predictions(project)
    assert keys_of(written["result"]) == CROSSED

    live.annotate(task, 4, written["result"], parent_prediction=written["id"])
    live.run("sync", "--project", project)
    assert live.predictions(project) == [written]

    options = "--format", "mot", "--video-size", "640x360", "--output", tmp_path / "mot"
    live.run("export", "--project", project, *options)
    assert len((tmp_path / "mot/0001-a/gt/gt.txt").read_text().splitlines()) == 400
