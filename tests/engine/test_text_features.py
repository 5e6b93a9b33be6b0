"""Texts are described by the same terms as scikit-learn finds, without importing it."""

import subprocess
import sys

import numpy as np
from sklearn.feature_extraction.text import HashingVectorizer

from ls_misc.engine.content.features import Features, without_gaps


def test_the_shared_ngrams_of_words_are_those_of_scikit_learn():
    words = ["a", "an", "banana", "ananas", "café", "любовь"]
    speller = HashingVectorizer(analyzer="char_wb", ngram_range=(3, 5), n_features=2**22)
    expected = speller.transform(words)
    expected = expected[:, np.unique(expected.indices)].toarray() != 0
    spelling = Features.of(words * 2).expansion.toarray()[-len(words) :, len(words) :]
    assert np.array_equal(spelling != 0, expected)


def test_hashes_are_numbered_in_order():
    distinct, positions = without_gaps(np.array([[900, 7], [7, 31]]))
    assert distinct.tolist() == [7, 31, 900]
    assert positions.tolist() == [[2, 0], [0, 1]]


def test_texts_need_no_scikit_learn():
    script = "import sys; from ls_misc.engine.content.features import Features; "
    script += "Features.of(['a good film', 'a bad film']); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "scipy.sparse" in loaded
    assert "sklearn" not in loaded
