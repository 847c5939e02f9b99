"""Text encoded by a sentence model."""

import json

import huggingface_hub
import numpy as np
import polars as pl
import pytest

from starlace import InputError, progress
from starlace.tables import Encoder
from starlace.tables.encoding.pretrained import block, model

NAME = "Xenova/all-MiniLM-L6-v2"
ENGLISH = ["I lost my card yesterday", "My wallet was stolen on the bus", "What are black holes made of?"]
GERMAN = ["Ich habe gestern meine Karte verloren", "Meine Überweisung ist noch nicht angekommen"]
CHINESE = ["我昨天把银行卡弄丢了，请帮我挂失", "转账为什么还没有到账，请帮我查询"]


class Heard(progress.Reporter, list):
    notice = warn = list.append


@pytest.fixture
def heard(monkeypatch):
    monkeypatch.delenv("STARLACE_TEXT_MODEL")
    with progress.reporting(lines := Heard()):
        yield lines


@pytest.fixture
def no_hub(monkeypatch, tmp_path):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "empty"))


def frame_of(texts):
    return pl.DataFrame({"text": texts}, {"text": pl.String})


def fit(text_model, texts=ENGLISH):
    return Encoder.fit(frame_of(texts), {"text": "text"}, text_model=text_model)


def settings(folder, name, content):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text(json.dumps(content))


@pytest.fixture(scope="module")
def oracle(model_folder):
    """The vector of each token of one text, straight from the libraries."""
    import onnxruntime
    import tokenizers

    session = onnxruntime.InferenceSession(
        model_folder / "onnx/model.onnx", providers=["CPUExecutionProvider"]
    )
    tokenizer = tokenizers.Tokenizer.from_file(model_folder / "tokenizer.json").compile()

    def run(text):
        ids = np.array([tokenizer.encode(text, padding=None, truncation=None).ids])
        return session.run(
            None, {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        )[0][0]

    return run


def assert_along(vector, direction):
    np.testing.assert_allclose(vector, direction / np.linalg.norm(direction), atol=1e-5)


def test_auto_embeds_english_by_its_meaning(heard, oracle, tmp_path):
    fit("auto").save(tmp_path / "encoder")
    encoder = Encoder.load(tmp_path / "encoder")
    vectors = encoder.transform(frame_of(ENGLISH))
    assert encoder.text_models == {"text": NAME} and heard == []
    for text, vector in zip(ENGLISH, vectors, strict=True):
        assert_along(vector, oracle(text).mean(axis=0))
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[2] + 0.3


def test_a_vector_depends_on_its_text_alone(model_folder):
    texts = [f"{ENGLISH[n % 3]} {n}" for n in range(140)] + [None, "", "😀", "word " * 200]
    encoder = fit(NAME)
    vectors = encoder.transform(frame_of(texts), threads=3)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    assert np.array_equal(encoder.transform(frame_of(texts), threads=1), vectors)
    for row in (0, 77, -4, -2, -1):
        np.testing.assert_allclose(encoder.transform(frame_of([texts[row]]))[0], vectors[row], atol=1e-6)


def test_a_models_own_settings_apply(model_copy, oracle):
    settings(
        model_copy,
        "1_Pooling/config.json",
        {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False},
    )
    settings(model_copy, "sentence_bert_config.json", {"max_seq_length": 7})
    settings(
        model_copy, "config_sentence_transformers.json", {"prompts": {"query": "ask", "document": "say"}}
    )
    encoder = fit(model_copy)
    (vector,) = encoder.transform(frame_of(["one two three four five six"]))
    assert_along(vector, oracle("say one two three")[0] + oracle("say four five six")[0])
    assert_along(encoder.text_blocks()[0].phrases(pl.Series(["one"]))[0], oracle("ask one")[0])


def test_the_end_of_a_long_text_counts_up_to_a_limit(model_folder, heard):
    start, encoder = "the parcel came late again " * 30, fit(NAME)
    plain, other = encoder.transform(frame_of([start * 2, start + "black holes bend light " * 30]))
    assert plain @ other < 0.9 and heard == []
    encoder.transform(frame_of([start * 8]))
    assert "only the first 1,024 tokens" in heard[0]


@pytest.mark.parametrize("texts", [GERMAN, CHINESE])
def test_other_languages(model_folder, heard, texts):
    assert fit("auto", texts).text_models == {"text": "words"} and "multilingual" in heard.pop()
    assert fit(NAME, texts).text_models == {"text": NAME} and "knows few of the words" in heard.pop()


def test_jargon_is_english_and_french_is_not(model_folder, heard):
    notes = ["patient has dyspnea and pleural effusion", "started furosemide, follow up with cardiology"]
    french = [
        "le service client ne répond pas à ma commande",
        "je voudrais un remboursement pour la livraison",
    ]
    assert [fit("auto", texts).text_models["text"] for texts in (notes, french)] == [NAME, "words"]


def test_texts_that_the_model_cannot_read_are_not_alike(model_folder, heard):
    first, second = fit(NAME).transform(frame_of(CHINESE))
    assert first @ second < 0.3 and "cannot read 2 texts" in heard[0]


@pytest.mark.parametrize(
    "names", [["ann lee", "bob ray"], ["Acme Power Tools Ltd", "12 Old Mill Road, Leeds"]]
)
def test_names_go_by_spelling_and_need_no_hub(no_hub, heard, names):
    assert fit("auto", names).text_models == {"text": "words"} and heard == []


def test_without_the_hub(no_hub, heard):
    assert fit("auto").text_models == {"text": "words"}
    assert "compared by its words" in heard[-1] and "network" in heard[-1]
    with pytest.raises(InputError, match="not on this machine"):
        fit(NAME)


def test_without_the_extra(monkeypatch, heard):
    for module in (block, model):
        monkeypatch.setattr(module, "is_installed", lambda: False)
    assert fit("auto").text_models == {"text": "words"} and ".[text]" in heard[0]
    with pytest.raises(InputError, match=r"\.\[text\]"):
        fit(NAME)


def test_unusable_models(model_copy, tmp_path):
    with pytest.raises(InputError, match="text_model must be"):
        fit(None)
    with pytest.raises(InputError, match=r"folder .*nowhere is missing"):
        fit(tmp_path / "nowhere")
    with pytest.raises(InputError, match="ONNX format"):
        fit(tmp_path)
    settings(model_copy, "modules.json", [{"type": "my_package.Layer"}])
    with pytest.raises(InputError, match="ask for 'Layer'"):
        fit(model_copy)
    (model_copy / "model.onnx").unlink()
    (model_copy / "model.onnx").write_text("half a download")
    with pytest.raises(InputError, match="cannot be used"):
        fit(model_copy)
