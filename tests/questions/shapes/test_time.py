import pytest

from ls_misc.questions.base import UnusableAnswerError
from ls_misc.questions.regions.shapes import shape_for

AUDIO = shape_for("labels", "audioplus", {})
TIMELINE = shape_for("timelinelabels", "video", {})


def series(time_format=""):
    return shape_for("timeserieslabels", "timeseries", {"timeformat": time_format})


def ends(start, end, **rest):
    return {"value": {"start": start, "end": end, **rest}}


def ranges(*pairs):
    return {"value": {"ranges": [{"start": start, "end": end} for start, end in pairs]}}


def test_channels_are_layers_and_the_first_needs_no_mention():
    places = [AUDIO.read(ends(1, 2, **rest), None) for rest in ({}, {"channel": 0}, {"channel": 1})]
    assert [place.layer for place in places] == [None, None, 1]
    assert AUDIO.write((1 / 3, 2), places[2]) == ends(0.3333, 2, channel=1)


def test_a_mark_keeps_its_own_digits():
    place = AUDIO.read(ends(1 / 3, 2), None)
    assert AUDIO.write((1 / 3 + 1e-16, 2), place) == ends(1 / 3, 2, channel=0)


def test_frames_include_their_end():
    place = TIMELINE.read(ranges((7, 7)), None)
    assert (place.shape, TIMELINE.show(place)) == ((7, 8), "frame 7")
    assert TIMELINE.write((6.8, 10.2), place) == ranges((7, 9))
    assert TIMELINE.write((6.8, 7.2), place) == ranges((7, 7))


@pytest.mark.parametrize("stated", [True, False])
@pytest.mark.parametrize(
    ("time_format", "first", "middle", "last"),
    [
        ("%Y-%m-%d", "2024-02-28", "2024-02-29", "2024-03-01"),
        ("%H:%M:%S.%L", "00:00:00.900", "00:00:01.005", "00:00:01.110"),
        ("%H:%M:%S.%f", "00:00:00.900000", "00:00:01.005000", "00:00:01.110000"),
        ("%Y-%m-%dT%H:%MZ", "1969-12-31T23:58Z", "1970-01-01T00:00Z", "1970-01-01T00:02Z"),
        ("%Y-%m-%d %H:%M%Z", "2024-01-01 09:00+0100", "2024-01-01 09:00+0000", "2024-01-01 10:00Z"),
    ],
)
def test_dates_are_averaged_and_written_in_their_format(stated, time_format, first, middle, last):
    shape = series(time_format if stated else "")
    place = shape.read(ends(first, last), None)
    written = shape.write((sum(place.shape) / 2, place.shape[1]), place)
    assert written["value"]["start"] == middle


@pytest.mark.parametrize(
    ("time_format", "first", "middle", "last"),
    [
        ("%-d/%-m/%y %I %p", "1/2/24 10 PM", "2/2/24 01 AM", "2/2/24 04 AM"),
        ("%b %e, %Y", "Jan 31, 2024", "Feb  2, 2024", "Feb  4, 2024"),
        ("%s", "1700000000", "1700000005", "1700000010"),
        ("%Y%m%d", "20231231", "20240101", "20240102"),
        ("%Y-%W", "2023-51", "2024-01", "2024-03"),
        ("%Y %U", "2025 10", "2025 12", "2025 14"),
        ("%Y-W%V", "2024-W51", "2025-W01", "2025-W03"),
        ("%G-W%V-%u", "2020-W53-5", "2020-W53-7", "2021-W01-2"),
        ("%y/%U %a", "24/09 Fri", "24/10 Sun", "24/10 Tue"),
        ("%Y Q%q", "2023 Q3", "2024 Q1", "2024 Q3"),
        ("%B %Y", "January 2023", "February 2023", "March 2023"),
        ("%Y.%j", "2023.364", "2024.001", "2024.003"),
        ("%x", "12/31/2023", "1/2/2024", "1/4/2024"),
        ("%X", "11:00:00 AM", "12:30:00 PM", "2:00:00 PM"),
        ("%c", "3/4/2024, 11:00:00 PM", "3/5/2024, 12:00:00 AM", "3/5/2024, 1:00:00 AM"),
        ("%s.%L", "1700000000.500", "1700000001.005", "1700000001.710"),
        ("%Q ms", "1000 ms", "1900 ms", "3000 ms"),
    ],
)
def test_formats_that_only_the_config_can_tell(time_format, first, middle, last):
    place = series(time_format).read(ends(first, last), None)
    # A little early, as the nearest time is written and not the one before it.
    written = series(time_format).write((sum(place.shape) / 2 - 100, place.shape[1]), place)
    assert written == ends(middle, last, instant=False)


def test_tiny_units_of_time_survive_rounding():
    place = series().read(ends(1e-6, 3e-6), None)
    assert series().write((1.51234e-6, 3e-6), place) == ends(1.51e-6, 3e-6, instant=False)


def test_equal_ends_are_an_instant():
    place = series().read(ends(5, 5), None)
    assert series().show(place) == "at 5"
    assert series().write((5.5, 5.5), place) == ends(5.5, 5.5, instant=True)


@pytest.mark.parametrize(
    ("shape", "item", "reason"),
    [
        (AUDIO, ends(2, 2), "empty region"),
        (AUDIO, ends(2, 1), "malformed region"),
        (AUDIO, {**ends(5, 6), "original_length": 4}, "region outside the recording"),
        (TIMELINE, ranges((3, None)), "malformed region"),
        (TIMELINE, ranges((1, 2), (5, 6)), "region of several ranges"),
        (series(), ends("01/02/2024", "03/02/2024"), "timeFormat"),
        (series("%F"), ends("2024-01-01", "2025-01-01"), "timeFormat"),
    ],
)
def test_unusable_segments(shape, item, reason):
    with pytest.raises(UnusableAnswerError, match=reason):
        shape.read(item, None)
