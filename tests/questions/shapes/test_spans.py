import pytest

from ls_misc.questions.base import UnusableAnswerError
from ls_misc.questions.regions.shapes import shape_for
from tests.questions.shapes.samples import PHRASES, TEXT, html_span

PLAIN = shape_for("labels", "text", {})
HYPER = shape_for("hypertextlabels", "hypertext", {})
DIALOGUE = shape_for("paragraphlabels", "paragraphs", {})
FIRST, SECOND = "/p[1]/text()[1]", "/p[2]/text()[1]"


def span(start, end, **rest):
    return {"value": {"start": start, "end": end, **rest}}


def nodes(first, start, last, end, **rest):
    return span(first, last, startOffset=start, endOffset=end, **rest)


def test_offsets_count_code_points_and_both_halves_of_a_line_break():
    place = PLAIN.read(span(12, 17), TEXT)
    assert PLAIN.show(place) == '12-17 "Felix"'
    assert place.fields == span(12, 17), "the project keeps its text out of results"


@pytest.mark.parametrize("source", [TEXT, None])
def test_white_space_at_the_ends_is_no_disagreement(source):
    loose = PLAIN.read(span(10, 18, text="\\n\\nFelix "), source)
    assert loose == PLAIN.read(span(12, 17, text="Felix"), source)


def test_the_editors_spelling_of_a_line_break_is_kept():
    item = span(7, 17, text="met\\n\\nFelix")
    place = PLAIN.read(item, TEXT)
    assert (place.fields, place.words) == (item, "met\r\nFelix")


@pytest.mark.parametrize("text", [" Felix the", [" Felix"], None])
def test_a_copy_of_the_text_that_does_not_fit_moves_nothing(text):
    assert PLAIN.read(span(11, 17, text=text), None).shape == (11, 17)


@pytest.mark.parametrize(
    "attributes", [{"valuetype": "url"}, {"resolver": "csv"}, {"encoding": "base64"}]
)
def test_a_link_or_an_encoding_is_not_the_text(attributes):
    place = shape_for("labels", "text", attributes).read(span(90, 95, text="Paris"), "a.txt")
    assert place.words == "Paris"


def test_another_span_does_not_get_the_words_of_the_central_one():
    assert PLAIN.write((12.0, 21.0), PLAIN.read(span(12, 17, text="Felix"), TEXT)) == span(12, 21)


@pytest.mark.parametrize(
    ("shape", "item", "source", "reason"),
    [
        (PLAIN, span(4, 4), TEXT, "empty region"),
        (PLAIN, span(10, 12), TEXT, "empty region"),
        (PLAIN, span(5, 4), TEXT, "malformed region"),
        (PLAIN, span(1.5, 4), TEXT, "malformed region"),
        (PLAIN, span(30, len(TEXT) + 1), TEXT, "region outside the text"),
        (HYPER, nodes(FIRST, 4, FIRST, 4), None, "empty region"),
        (DIALOGUE, nodes("0", 9, "1", 0), PHRASES, "empty region"),
        (DIALOGUE, nodes("0", 0, "2", 1), PHRASES, "region outside the text"),
        (DIALOGUE, nodes("0", 0, "0", 10), PHRASES, "region outside the text"),
        (DIALOGUE, nodes("1", 0, "0", 5), None, "malformed region"),
    ],
)
def test_unusable_spans(shape, item, source, reason):
    with pytest.raises(UnusableAnswerError, match=reason):
        shape.read(item, source)


def test_trimming_html_moves_both_kinds_of_offset():
    overall = {"start": 11, "end": 26}
    loose = nodes(SECOND, 2, SECOND, 17, globalOffsets=overall, text=" Felix the Cat ")
    assert HYPER.read(loose, None).fields == html_span(0)


def test_html_over_two_nodes_is_compared_trimmed_and_written_as_marked():
    item = nodes(FIRST, 8, SECOND, 3, globalOffsets={"start": 6, "end": 12}, text=" met😀 ")
    place = HYPER.read(item, None)
    assert (place.shape, HYPER.write(place.shape, place)) == ((7, 11), item)


def test_html_without_global_offsets_borrows_them():
    items = [html_span(0), nodes(SECOND, 3, SECOND, 16), nodes(SECOND, 9, SECOND, 16)]
    places = HYPER.common_frame([HYPER.read(item, None) for item in items])
    assert [place.shape for place in places] == [(12, 25), (12, 25), (18, 25)]
    assert [place.fields for place in places] == items
    assert HYPER.common_frame(places[::-1]) == places[::-1]


def test_html_without_any_global_offsets_overlaps_only_within_a_node():
    items = [nodes(FIRST, 3, FIRST, 9), nodes(FIRST, 5, FIRST, 9), nodes(SECOND, 3, SECOND, 9)]
    places = HYPER.common_frame([HYPER.read(item, None) for item in items])
    packed = HYPER.geometry.pack([place.shape for place in places])
    assert HYPER.geometry.similarity(packed[[0, 0]], packed[1:]) == pytest.approx([4 / 6, 0])


@pytest.mark.parametrize("source", [PHRASES, None])
def test_phrases_count_utf16_units(source):
    place = DIALOGUE.read(nodes("1", 0, "1", 9, text="😀 Felix "), source)
    assert place.fields == nodes("1", 0, "1", 8, text="😀 Felix")
    assert DIALOGUE.show(place) == '1:0-1:8 "😀 Felix"'


def test_a_selection_that_ends_at_the_start_of_the_next_phrase_is_the_phrase():
    whole = DIALOGUE.read(nodes("0", 0, "0", 9), PHRASES)
    assert DIALOGUE.read(nodes("0", 0, "1", 0), PHRASES) == whole


def test_a_span_over_two_phrases_is_as_long_as_its_text():
    shape = shape_for("paragraphlabels", "paragraphs", {"textkey": "said"})
    place = shape.read(nodes("0", 4, "1", 2), [{"said": row["text"]} for row in PHRASES])
    assert (place.shape, place.words) == ((4, 11), "came?😀")


WEATHER = "🌞🌞🌞 Sun in Oslo,\r\nsnow in New York 🥶 and fog in Bergen"


def at(words):
    return WEATHER.index(words), WEATHER.index(words) + len(words)


@pytest.mark.parametrize("words", ["Oslo", "New York", "York 🥶", "Bergen", "Oslo,\r\nsnow"])
@pytest.mark.parametrize(("emoji", "line_break"), [(1, 2), (2, 2), (1, 1), (2, 1)])
def test_the_saved_text_tells_how_the_offsets_were_counted(words, emoji, line_break):
    def counted(position):
        before = WEATHER[:position].replace("\r\n", "." * line_break)
        return sum(1 if character.isascii() else emoji for character in before)

    saved = words.replace("\r\n", "\\n\\n")
    place = PLAIN.read(span(*map(counted, at(words)), text=saved), WEATHER)
    assert (place.words, place.fields) == (words, span(*at(words), text=saved))


@pytest.mark.parametrize("shift", [0, 3])
@pytest.mark.parametrize("saved", ["w Yo", "NEW YORK", " New  York ", "New Yo.", "in New York"])
def test_a_saved_text_that_differs_harmlessly_gives_way_to_the_offsets(saved, shift):
    start, end = at("New York")
    place = PLAIN.read(span(start + shift, end + shift, text=saved), WEATHER)
    assert place.fields == span(start, end, text="New York")


@pytest.mark.parametrize(
    ("covered", "saved"),
    [("Oslo", "Rome"), ("ew York ", "New York"), ("Berge", "Bergen"), ("in New", "New York")],
)
def test_a_span_that_its_saved_text_contradicts_is_left_out(covered, saved):
    with pytest.raises(UnusableAnswerError, match="saved text is not at its offsets"):
        PLAIN.read(span(*at(covered), text=saved), WEATHER)


def test_the_saved_text_of_a_phrase_is_checked_too():
    in_code_points = DIALOGUE.read(nodes("1", 2, "1", 7, text="Felix"), PHRASES)
    assert in_code_points.fields == nodes("1", 3, "1", 8, text="Felix")
    for item in (nodes("1", 3, "1", 8, text="Garry"), nodes("0", 4, "1", 8, text="left?Garry")):
        with pytest.raises(UnusableAnswerError, match="saved text"):
            DIALOGUE.read(item, PHRASES)
