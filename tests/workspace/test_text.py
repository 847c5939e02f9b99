"""Search by phrase, and a workspace's hold on its text model."""

import numpy as np
import polars as pl
import pytest

from starlace import InputError, Workspace
from starlace.tables.encoding import search
from starlace.tables.encoding.pretrained.model import Model

TOPICS = [
    "my parcel came late again",
    "the bank charged my card twice",
    "I forgot the password of my account",
]


def tickets(size=60):
    return pl.DataFrame(
        {
            "id": [f"t{n}" for n in range(size)],
            "amount": [float(n * n % 17) for n in range(size)],
            "note": [None if n == 9 else f"{TOPICS[n % 3]}, says ticket {1000 + n}" for n in range(size)],
        }
    )


@pytest.fixture(scope="module", params=["l2", "cosine"])
def workspace(request, tmp_path_factory):
    return Workspace.create(tmp_path_factory.mktemp("text") / "w", tickets(), metric=request.param)


@pytest.fixture
def embedded(monkeypatch):
    """The texts that a model has been run on."""
    texts, embed = [], Model.embed
    monkeypatch.setattr(
        Model, "embed", lambda self, new, *a, **k: texts.extend(new) or embed(self, new, *a, **k)
    )
    return texts


def test_hits_are_the_nearest_by_tfidf(workspace, monkeypatch):
    monkeypatch.setattr(search, "_SHORTLIST", 5)
    monkeypatch.setattr(search, "_MOST_COSINES", 1)
    phrases = ["Charged TWICE", "late parcel 1033"]
    found = workspace.search_text(phrases, 4)
    assert found.columns == ["query", "id", "distance", "note"]
    assert found["query"].to_list() == np.repeat(phrases, 4).tolist() and found["id"][4] == "t33"
    assert found["note"].equals(workspace.frame(["note"], found["id"])["note"])
    (block,) = workspace._now().generation.encoder.text_blocks()
    cosines = (block.tfidf(pl.Series(phrases)) @ block.tfidf(tickets()["note"]).T).toarray()
    np.testing.assert_allclose(found["distance"], np.sort(1 - cosines)[:, :4].ravel(), atol=1e-6)


def test_a_rare_word_is_found_whatever_the_vectors_say(workspace):
    (block,) = workspace._now().generation.encoder.text_blocks()
    notes = pl.Series(["the bank charged my card"] * 1500 + ["Zoë's card"])
    column = search.Texts(block, notes, np.vstack([block.phrases(notes[:-1]), -block.phrases(notes[-1:])]))
    assert search.search([column], pl.Series(["zoe card"]), 1, None)["row"].to_list() == [1500]


def test_conditions_and_blank_cells(workspace):
    found = workspace.search_text("ticket", 100, "amount < 14")
    assert set(found["id"]) == set(tickets().drop_nulls().filter(pl.col("amount") < 14)["id"])
    assert workspace.search_text("ticket", where="amount < 0").schema == found.schema
    assert workspace.search_text([]).schema == found.schema


def test_a_phrase_with_no_known_word(workspace):
    with pytest.warns(UserWarning, match=r"No word is known in 'zebra crossing', '\?!', 'pasword',"):
        found = workspace.search_text(["zebra crossing", "card", "?!", "pasword"], 1)
    assert found["query"].to_list() == ["card", "pasword"] and "password" in found["note"][1]
    for phrase in (" ", None, [7]):
        with pytest.raises(InputError, match="some words"):
            workspace.search_text(phrase)


def test_every_text_column_is_searched(tmp_path):
    table = tickets().with_columns(query=pl.format("what does a {} eat", pl.Series(["zebra", "lion"] * 30)))
    found = Workspace.create(tmp_path / "w", table, kinds={"query": "text"}).search_text(
        ["zebra", "parcel"], 3
    )
    assert found["starlace_query"][:3].str.contains("zebra").all()
    assert found["note"][3:].str.contains("parcel").all()
    with pytest.raises(InputError, match="no text column"):
        Workspace.create(tmp_path / "bare", tickets().drop("note")).search_text("zebra")


@pytest.mark.parametrize("metric", ["l2", "cosine"])
def test_a_model_finds_meanings_and_embeds_a_text_once(model_copy, tmp_path, embedded, metric):
    options = {"text_model": model_copy, "metric": metric}
    before = Workspace.create(tmp_path / "w", tickets(), **options).vectors.copy()
    assert len(embedded) == 60
    embedded.clear()
    workspace = Workspace.open(tmp_path / "w")
    workspace.refit()
    assert embedded == [] and workspace.text_models == {"note": str(model_copy)}
    np.testing.assert_allclose(workspace.vectors, before, atol=1e-6)
    workspace = Workspace.create(tmp_path / "w", tickets(61).reverse(), **options)
    assert embedded == [tickets(61)["note"][60]]
    fresh = Workspace.create(tmp_path / "fresh", tickets(61).reverse(), **options)
    np.testing.assert_allclose(workspace.vectors, fresh.vectors, atol=1e-6)
    assert workspace.search_text("delayed delivery", 15)["note"].str.contains("parcel").all()
    with pytest.warns(UserWarning, match="No word is known"):
        assert workspace.search_text("zzxq qqzx").is_empty()


def test_a_changed_or_missing_model_is_refused(model_copy, tmp_path, embedded):
    path, new = tmp_path / "w", tickets(61).tail(1)
    Workspace.create(path, tickets(), text_model=model_copy)
    (model_copy / "sentence_bert_config.json").write_text('{"max_seq_length": 8}')
    for ask in (lambda w: w.search_text("card"), lambda w: w.append(new), lambda w: w.score(new)):
        with pytest.raises(InputError, match="has changed since"):
            ask(Workspace.open(path))
    embedded.clear()
    Workspace.open(path).refit()
    assert len(embedded) == 60
    model_copy.rename(tmp_path / "moved")
    workspace = Workspace.open(path)
    with pytest.raises(InputError, match=r"is missing.*--text-model"):
        workspace.search_text("card")
    workspace.teach("t0", "delivery")
    assert len(workspace.similar("t0")) == 10 and len(workspace.anomalies()) == 20
    workspace.refit(text_model="words")
    assert workspace.text_models == {"note": "words"} and workspace.classes == ["delivery"]
    with pytest.raises(InputError, match="is missing"):
        Workspace.create(tmp_path / "none", tickets(), text_model=model_copy)
    assert not (tmp_path / "none").exists()
