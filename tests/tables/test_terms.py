"""The built-in encoding of text."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.feature_extraction.text import TfidfVectorizer

from starlace.tables import Encoder
from starlace.tables.encoding import terms


def encoder_of(texts):
    return Encoder.fit(pl.DataFrame({"text": texts}), {"text": "text"})


def encoded(encoder, texts):
    return encoder.transform(pl.DataFrame({"text": texts}, {"text": pl.String}))


@pytest.fixture(scope="module")
def messages():
    """Far more different words than the encoding has dimensions."""
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("abcdefghijklmnop"), rng.integers(3, 8))) for _ in range(3000)]
    shares = 1 / np.arange(1, 3001)
    return sorted({" ".join(rng.choice(words, 10, p=shares / shares.sum())) for _ in range(1000)})


@pytest.fixture(scope="module")
def fitted(messages):
    return encoder_of(messages)


def test_both_parts_give_the_cosines_of_whole_tfidf_vectors(messages, fitted):
    def analyse(text):
        trigrams = [f" {word} "[at : at + 3] for word in text.split() for at in range(len(word))]
        return trigrams + [f"word {word}" for word in text.split()]

    whole = TfidfVectorizer(analyzer=analyse, sublinear_tf=True).fit_transform(messages)
    vectors = encoded(fitted, messages)
    vectors[:, 128:] /= 0.65
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    errors = vectors @ vectors.T - (whole @ whole.T).toarray()
    assert errors.std() < 0.05 and np.abs(errors).max() < 0.3


def test_long_columns_are_encoded_in_parts_and_narrower(messages, fitted, monkeypatch):
    whole = encoded(fitted, messages)
    monkeypatch.setattr(terms, "_MOST_CHARACTERS", 20_000)
    monkeypatch.setattr(terms, "_MOST_VALUES", 1_000)
    assert np.array_equal(encoded(fitted, messages), whole)
    assert (fitted.width, encoder_of(messages).width) == (384, 128)


def test_words_never_seen_count(messages, fitted):
    odd = [messages[0], f"{messages[0]} zyzzyvs wurst", "zyzzyvs wurst", f"{messages[0]} sturz quux"]
    vectors = encoded(fitted, odd)
    distances = cdist(vectors, vectors)
    assert distances[0, 1] > 0.5 and distances[1, 3] > 0.5
    assert distances[2, 1] < distances[2, 3] - 0.2


def test_case_accents_and_punctuation_do_not_count(fitted):
    first, second = encoded(fitted, ["Perdí mi CAFÉ!", "perdi,  mi cafe"])
    assert np.array_equal(first, second)


def test_the_order_of_unspaced_characters_counts():
    texts = ["上海自来水", "海上水来自", "我的卡丢了"]
    distances = cdist(encoded(encoder_of(texts), ["上海的自来水"]), encoded(encoder_of(texts), texts))[0]
    assert distances[0] < distances[1] - 0.1 < distances[2]


@settings(max_examples=20)
@given(st.lists(st.none() | st.text(max_size=12), max_size=5))
def test_any_text_gets_a_unit_vector_of_its_own(fitted, texts):
    vectors = encoded(fitted, texts)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    for text, vector in zip(texts, vectors, strict=True):
        assert np.array_equal(encoded(fitted, [text])[0], vector)
