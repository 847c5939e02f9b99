"""A sentence model, run on this machine's CPU by ONNX Runtime."""

import os
from collections.abc import Callable
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from starlace import progress
from starlace.errors import InputError
from starlace.kernels.pool import run_chunks
from starlace.tables.encoding.pretrained.files import Files, Origin, Usage

INSTALL = "pip install '.[text]' in Starlace's source folder"
_MOST_TOKENS = 1024  # of a text that count
_BATCH_TOKENS = 1024
_CHUNK_TEXTS = 64
_POOLINGS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "mean": lambda tokens: tokens.mean(axis=1),
    "mean_sqrt_len": lambda tokens: tokens.mean(axis=1),  # the same direction
    "max": lambda tokens: tokens.max(axis=1),
    "cls": lambda tokens: tokens[:, 0],
    "lasttoken": lambda tokens: tokens[:, -1],
}
_POOLED = "sentence_embedding"  # the output of a graph that holds its pooling and later layers


def is_installed() -> bool:
    return all(find_spec(name) for name in ("onnxruntime", "tokenizers", "huggingface_hub"))


def load(origin: Origin) -> "Model":
    if not is_installed():
        raise InputError(f"The text model {origin.name} needs more packages: {INSTALL}.")
    files = Files.find(origin)
    try:
        usage = Usage.read(files.tokenizer.parent)
        return _loaded(files, files.fingerprint(usage))
    except Exception as error:  # ONNX Runtime's errors have no base of their own
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise InputError(f"The text model {origin.name} cannot be used: {cause}.") from error


@lru_cache(maxsize=2)
def _loaded(files: Files, fingerprint: str) -> "Model":
    return Model(files, fingerprint)


class Model:
    """Turns texts into unit vectors. A text's vector depends on no other text, nor on the thread count."""

    def __init__(self, files: Files, fingerprint: str) -> None:
        from tokenizers import Tokenizer

        self.origin, self.fingerprint = files.origin, fingerprint
        self._usage = usage = Usage.read(files.tokenizer.parent)
        tokenizer = Tokenizer.from_file(files.tokenizer)
        tokenizer.padding = tokenizer.truncation = None
        self._tokenizer = tokenizer.compile()
        self._session = _session(files.graph)
        outputs = [output.name for output in self._session.get_outputs()]
        self._output = _POOLED if _POOLED in outputs else outputs[0]
        unknown = [*usage.layers, *(mode for mode in usage.pooling if mode not in _POOLINGS)]
        if unknown and self._output != _POOLED:
            raise InputError(f"its settings ask for {unknown[0]!r}, which its ONNX file does not include")
        bare, framed = self._tokens("a"), self._tokenizer.encode("a").ids
        at = framed.index(bare[0])
        self._opening, self._closing = framed[:at], framed[at + len(bare) :]
        self._unknown = {self._tokenizer.token_to_id(token) for token in ("[UNK]", "<unk>")}
        self.width: int = self._run([framed]).shape[1]

    def embed(self, texts: list[str], threads: int | None = None, phrases: bool = False) -> np.ndarray:
        """A text longer than the window gets the mean of its parts. One that cannot be read gets zeros."""
        opening = self._opening + self._tokens(
            self._usage.phrase_prompt if phrases else self._usage.text_prompt
        )
        vectors = np.zeros((len(texts), self.width), np.float32)
        order = np.argsort([len(text) for text in texts], kind="stable")

        def work(start: int, stop: int) -> int:
            rows = order[start:stop]
            tokens = [self._tokens(texts[row]) for row in rows]
            vectors[rows] = self._vectors([ids[:_MOST_TOKENS] for ids in tokens], opening)
            return sum(len(ids) > _MOST_TOKENS for ids in tokens)

        label = "Embedding texts" if len(texts) > 4 * _CHUNK_TEXTS else None
        if cut := sum(run_chunks(work, len(texts), _CHUNK_TEXTS, threads, label)):
            progress.notice(
                f"Texts of which the model reads only the first {_MOST_TOKENS:,} tokens (about 750 words):"
                f" {cut:,}."
            )
        return vectors

    def pieces(self, words: list[str]) -> np.ndarray:
        """How many tokens spell each word, and 0 where the model cannot spell it."""
        return np.array([len(ids) * self._unknown.isdisjoint(ids) for ids in map(self._tokens, words)], int)

    def _tokens(self, text: str) -> list[int]:
        text = text.lower() if self._usage.lowercase else text
        # A "[SEP]" in a user's text is text.
        return self._tokenizer.encode(text, add_special_tokens=False, encode_special_tokens=True).ids

    def _vectors(self, texts: list[list[int]], opening: list[int]) -> np.ndarray:
        room = max(self._usage.window - len(opening) - len(self._closing), 1)
        parts: dict[int, list[tuple[int, list[int]]]] = {}
        for row, tokens in enumerate(texts):
            # Texts of mostly unknown tokens would all get about the same vector.
            unknown = sum(token in self._unknown for token in tokens)
            if unknown < len(tokens) and unknown <= max(len(tokens) / 2, 3):
                for part in _split(tokens, room):
                    parts.setdefault(len(part), []).append((row, opening + part + self._closing))
        sums = np.zeros((len(texts), self.width), np.float32)
        # A batch has parts of one length, so that no padding costs time or changes a sum.
        for length, alike in sorted(parts.items()):
            size = max(_BATCH_TOKENS // length, 1)
            for at in range(0, len(alike), size):
                rows, batch = map(list, zip(*alike[at : at + size], strict=True))
                np.add.at(sums, rows, self._run(batch))
        lengths = np.linalg.norm(sums, axis=1, keepdims=True)
        return sums / np.where(lengths > 0, lengths, 1)

    def _run(self, batch: list[list[int]]) -> np.ndarray:
        ids = np.array(batch, np.int64)
        known = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
            "position_ids": np.indices(ids.shape)[1],
        }
        given = {wanted.name: known[wanted.name] for wanted in self._session.get_inputs()}
        (output,) = self._session.run([self._output], given)
        if self._output == _POOLED:
            return output
        if output.ndim != 3:
            raise InputError("it gives no vector for each token, so it is not a sentence model")
        return np.hstack([_POOLINGS[mode](output) for mode in self._usage.pooling])


def _split(tokens: list[int], room: int) -> list[list[int]]:
    """The fewest parts that fit, all about as long."""
    count = -(-len(tokens) // room)
    return [tokens[n * len(tokens) // count : (n + 1) * len(tokens) // count] for n in range(count)]


def _session(graph: Path) -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or it reports its use to its maker, from import on
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # our threads each run a batch
    options.log_severity_level = 4  # errors come as exceptions
    # Named, since another provider can call a remote service. No library of custom operators is loaded.
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
