import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ls_misc.engine.fusion.comparison import pairs_within
from ls_misc.engine.fusion.method import merge
from ls_misc.engine.fusion.text import Texts
from ls_misc.engine.fusion.words import NOTHING, Words, align

CAPTIONS = [
    "A brown dog runs across the grass",
    "The puppy is playing in a park",
    "A dog is running in a field of grass",
    "Small dog running on a lawn",
]
SCRAPS = st.text("ab c.'-1,\n日ก🙂", max_size=20)


def fuse(*tasks, **options):
    """Each task is a list of texts, the n-th by annotator n."""
    codes, who = np.array([(t, n) for t, own in enumerate(tasks) for n in range(len(own))]).T
    texts = [Words(text) for own in tasks for text in own]
    return merge(Texts.judged_by(codes, texts), who, codes, texts, **options)


def with_slips(rng, words, rate):
    return " ".join(f"{w}x{rng.integers(99)}" if rng.random() < rate else w for w in words)


@pytest.mark.parametrize(
    "case",
    [
        '"Hello, Dr. Lee," she said.|"Hallo, Dr. Lee," she said.|"Hello, Dr. Li," she said.|'
        '"Hello, Dr. Lee," he said.',
        "We met at 10:30 in Paris.|We met at 10:50 in Paris.|met at 10:30 in Paris.|"
        "We met at 10:30 in",
        "we know that it runs far|we know that it it runs far|we no that it runs far|"
        "we know that it runs fur|we know hat it runs far",
        "It fell to -5 today|It fell to 5 today|It fell to -5 toady|Is fell to -5 today",
        "One line\nand the next one|One lime\nand the next one|One line and the text one|"
        "One line\nand a next one",
        "the signboards on the wall|the sign boards on the wall|the signboards on the mall|"
        "the signboards in the wall",
        "今天天气很好，我们去公园。|今天天汽很好，我们去公园。|今天天气很好，我门去公园。|今天天气好，我们去公园。",  # noqa: RUF001
        "วันนี้อากาศดีมาก|วันนี้อากาสดีมาก|วันนีอากาศดีมาก|วันนี้อากาศดีมา",
        "आज मौसम बहुत अच्छा है|आज मोसम बहुत अच्छा है|आज मौसम बहुत अछा है|अज मौसम बहुत अच्छा है",
    ],
)
def test_the_truth_is_pieced_together_though_nobody_wrote_it(case):
    truth, *votes = case.split("|")
    assert fuse(votes)[0].answer.text == truth


def test_different_wordings_are_never_spliced():
    near = ["A black cat on a mat", "A blank cat on the mat", "A black cat on the mad"]
    tasks = [CAPTIONS, CAPTIONS[::-1], near]
    assert all(f.answer.text in own for f, own in zip(fuse(*tasks), tasks, strict=True))
    assert fuse(near)[0].answer.text == "A black cat on the mat"


def test_unrelated_answers_among_transcripts_are_not_spliced():
    agreed = ["so it goes on", "so it goes in", "so it goes on"]
    odd = ["the wind howls", "nobody came home tonight", "the price of eggs rose tonight"]
    found = fuse(agreed, agreed, odd)
    assert found[2].answer.text in odd
    assert found[2].confidence < 0.5 < found[0].confidence


def test_a_careful_annotator_settles_what_others_leave_open():
    rng = np.random.default_rng(0)
    truths = [[f"word{n}" for n in rng.integers(500, size=12)] for _ in range(40)]
    tasks = [[with_slips(rng, words, rate) for rate in (0.3, 0.3, 0.02)] for words in truths]
    found = fuse(*tasks, ["a red bat", "a red hat", "a red cat"], ["a big dog", "a big fog"])
    assert found[-2].answer.text == "a red cat"
    assert sum(list(f.answer.keys) == t for f, t in zip(found, truths, strict=False)) >= 34


def test_ground_truth_tells_which_of_two_is_right():
    known = [["it is a cot", "it is a cat", "it is a cat"]] * 6
    pair = ["this is a dig", "this is a dog"]
    assert fuse(pair)[0].tied
    found = fuse(*known, pair, is_ground_truth=np.array([False, False, True] * 6 + [False] * 2))[-1]
    assert (found.answer.text, found.tied) == ("this is a dog", False)


def test_confidence_falls_with_agreement():
    votes = (["a b c d"] * 3, ["a b c d", "a b c d", "a b c e"], ["a b c d", "a b c e", "a b c f"])
    sure, likely, open_ = (found.confidence for found in fuse(*votes))
    assert sure > likely > 0.8 > open_


def test_a_crowd_on_one_task_is_compared_in_linear_time():
    left, right = pairs_within(np.repeat([0, 1, 2], [1, 4, 1000]))
    assert len({frozenset(pair) for pair in zip(left, right, strict=True)}) == len(left) == 12006


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(SCRAPS, min_size=1, max_size=4))
def test_nothing_is_lost_and_a_majority_is_kept(texts):
    cut = list(map(Words, texts))
    assert [words.text for words in cut] == texts
    for words, positions in zip(cut, align(cut), strict=True):
        assert [at for at in positions if at != NOTHING] == list(range(len(words.keys)))
    assert 0 <= fuse(texts)[0].confidence <= 1
    assert fuse([*texts, *[texts[0]] * 4])[0].answer.text == texts[0]
