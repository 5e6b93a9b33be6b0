"""Simulate short texts whose words hint at their class, and votes on them."""

from collections.abc import Mapping, Sequence

import numpy as np

_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
_COMMON_WORDS, _WORDS_OF_A_CLASS, _WORDS_IN_A_TEXT = 20_000, 60, 20


def simulate_texts(
    n_tasks: int, shares: Sequence[float] = (1 / 3,) * 3, clarity: float = 0.25, seed: int = 0
) -> tuple[dict[int, str], dict[int, str]]:
    """Each task's text, and its class as a letter."""
    rng = np.random.default_rng(seed)
    words = _vocabulary(len(shares), rng)
    classes = rng.choice(len(shares), n_tasks, p=shares)
    truth = {task: chr(ord("a") + code) for task, code in enumerate(classes.tolist())}
    return dict(enumerate(_texts(classes, words, clarity, rng))), truth


def texts_of(classes: np.ndarray, rng: np.random.Generator) -> list[str]:
    """A text for each of these classes."""
    return _texts(classes, _vocabulary(classes.max() + 1, rng), 0.25, rng)


def _vocabulary(n_classes: int, rng: np.random.Generator) -> np.ndarray:
    size = _COMMON_WORDS + n_classes * _WORDS_OF_A_CLASS
    return np.array(list(map("".join, rng.choice(_SYLLABLES, (size, 3)))))


def _texts(
    classes: np.ndarray, words: np.ndarray, clarity: float, rng: np.random.Generator
) -> list[str]:
    """``clarity`` is the share of the words that belong to the class."""
    shape = len(classes), _WORDS_IN_A_TEXT
    common = (_COMMON_WORDS ** rng.random(shape)).astype(int)  # Zipf's law.
    own = _COMMON_WORDS + classes[:, None] * _WORDS_OF_A_CLASS
    own = own + rng.integers(_WORDS_OF_A_CLASS, size=shape)
    return list(map(" ".join, words[np.where(rng.random(shape) < clarity, own, common)]))


def votes_on(
    truth: Mapping[int, str], accuracy: Sequence[float], votes_per_task: int = 1, seed: int = 0
) -> list[tuple[int, int, str]]:
    """Rows of task, annotator and label, by annotators who slip at random."""
    rng, classes, votes = np.random.default_rng(seed + 1000), sorted(set(truth.values())), []
    for task, label in truth.items():
        for annotator in rng.permutation(len(accuracy))[:votes_per_task].tolist():
            others = [other for other in classes if other != label]
            is_right = rng.random() < accuracy[annotator]
            votes.append(
                (task, annotator, label if is_right else others[rng.integers(len(others))])
            )
    return votes
