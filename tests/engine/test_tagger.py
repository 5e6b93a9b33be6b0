"""The tagger finds simulated mistakes in spans, and is refused where the text tells nothing."""

import random

import numpy as np
import pytest

from benchmarks.common.simulate_spans import LABELS, simulate_texts, with_mistake
from ls_misc.engine.content.suspect_spans import find_suspects
from ls_misc.engine.content.tagger import Tagger
from ls_misc.engine.content.tokens import TextSpans, tokenise

MISTAKES = {3: "missed", 14: "stray", 25: "mislabelled"}


def packed(marked):
    rows = [(n, a, b, LABELS.index(x)) for n, spans in enumerate(marked) for a, b, x in spans]
    return TextSpans.of(rows)


def with_mistakes(simulated):
    marked = [
        with_mistake(one, MISTAKES[n]) if n in MISTAKES else one.spans
        for n, one in enumerate(simulated)
    ]
    return [one.text for one in simulated], packed(marked)


def suspects_in(texts, spans, n_people=1):
    tags = Tagger.fit(texts, spans, len(LABELS)).tag(texts)
    return find_suspects(
        tags, spans, np.full(len(spans.texts), n_people), np.full(len(texts), n_people)
    )


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Ada's 🙂 in 東京", ["Ada", "'", "s", "🙂", "in", "東", "京"]),
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
        ("ไทย", ["ไ", "ท", "ย"]),
        ("a\ud83d", ["a", "\ud83d"]),
        (" \n", []),
    ],
)
def test_tokens_keep_their_offsets_in_any_script(text, words):
    tokens, features = tokenise([text])
    assert [text[a:b] for a, b in zip(tokens.starts, tokens.ends, strict=True)] == words
    assert len(features) == len(words)


@pytest.mark.parametrize("spaced", [True, False])
def test_each_kind_of_mistake_is_found_among_100_texts(spaced):
    simulated = simulate_texts(100, spaced=spaced)
    found = suspects_in(*with_mistakes(simulated))
    assert {one.text: one.kind for one in found} == MISTAKES
    for one in found:
        if one.kind != "stray":
            assert (one.start, one.end, LABELS[one.suggested]) == simulated[one.text].spans[0]


def test_what_three_people_agree_on_is_not_suspect():
    assert suspects_in(*with_mistakes(simulate_texts(100)), n_people=3) == []


def test_a_mistake_is_not_learnt_from_the_copies_of_its_text():
    simulated = simulate_texts(100)
    copies = [simulated[0]._replace(text=simulated[0].text + " " * n) for n in range(20)]
    marked = [with_mistake(one, "stray") for one in copies] + [one.spans for one in simulated[1:]]
    found = suspects_in([one.text for one in copies + simulated[1:]], packed(marked))
    assert {one.text for one in found if one.kind == "stray"} == set(range(20))


def test_shuffled_words_give_no_tagger():
    texts, spans = with_mistakes(simulate_texts(300, spaced=False))
    draw = random.Random(0)
    shuffled = ["".join(draw.sample(text, len(text))) for text in texts]
    assert Tagger.fit(shuffled, spans, len(LABELS)) is None


def test_the_order_of_the_texts_changes_nothing():
    texts, spans = with_mistakes(simulate_texts(60))
    backward = spans._replace(texts=len(texts) - 1 - spans.texts)
    one, other = Tagger.fit(texts, spans, 2), Tagger.fit(texts[::-1], backward, 2)
    assert np.array_equal(one.tag(texts).inside, other.tag(texts).inside)


def test_a_memo_gives_the_same_tags_and_forgets_old_texts():
    texts, spans = with_mistakes(simulate_texts(60))
    tagger, memo = Tagger.fit(texts, spans, 2), {}
    tagger.tag(texts[:40], memo)
    later = [*texts[20:], " "]
    assert np.allclose(tagger.tag(later, memo).inside, tagger.tag(later).inside)
    assert len(memo) == len(later)
