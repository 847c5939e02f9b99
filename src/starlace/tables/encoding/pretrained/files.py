"""Where a sentence model's files are, and what they say about its use. They are only ever read as data."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

import xxhash

from starlace import progress
from starlace.errors import InputError

_GRAPHS = ("onnx/model.onnx", "model.onnx")
_TOKENIZER = "tokenizer.json"
_SETTINGS = (
    "modules.json",
    "1_Pooling/config.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
    "tokenizer_config.json",
)
_FILES = [*_GRAPHS, *(f"{graph}_data" for graph in _GRAPHS), _TOKENIZER, *_SETTINGS]
_PATIENCE = 15  # seconds for the hub's first answer
_LONGEST_WINDOW = 512  # tokens; attention costs the square of this


class Origin(NamedTuple):
    """A model's name on the Hugging Face Hub, with its commit if known; or the full path of its folder."""

    name: str
    revision: str | None = None

    @property
    def is_folder(self) -> bool:
        return Path(self.name).is_absolute()


class Usage(NamedTuple):
    """A model's own settings, in the layout of Sentence Transformers."""

    window: int  # tokens at a time, the special ones included
    pooling: list[str]  # how the vectors of the tokens become one
    layers: list[str]  # any that follow the pooling
    lowercase: bool
    text_prompt: str
    phrase_prompt: str

    @classmethod
    def read(cls, folder: Path) -> Self:
        modules, pooling, bert, general, tokenizer = (_json(folder / name) for name in _SETTINGS)
        window = (
            bert.get("max_seq_length")
            or (_json(folder / _TOKENIZER).get("truncation") or {}).get("max_length")
            or tokenizer.get("model_max_length")
            or _LONGEST_WINDOW
        )
        modes = pooling.get("pooling_mode") or [
            key.removeprefix("pooling_mode_").removesuffix("s").removesuffix("_token")
            for key, chosen in pooling.items()
            if key.startswith("pooling_mode_") and chosen
        ]
        layers = [module["type"].rpartition(".")[2] for module in modules]
        prompts = general.get("prompts") or {}
        usual = prompts.get(general.get("default_prompt_name"), "")
        return cls(
            min(int(window), _LONGEST_WINDOW),
            [modes] if isinstance(modes, str) else modes or ["mean"],
            [layer for layer in layers if layer not in ("Transformer", "Pooling", "Normalize")],
            bool(bert.get("do_lower_case")),
            prompts.get("document") or prompts.get("passage") or usual,
            prompts.get("query") or usual,
        )


class Files(NamedTuple):
    origin: Origin
    graph: Path
    tokenizer: Path

    @classmethod
    def find(cls, origin: Origin) -> Self:
        """Look in the folder, or in the hub's cache, which is filled if need be."""
        folder = Path(origin.name) if origin.is_folder else _snapshot(origin)
        if not folder.is_dir():
            raise InputError(f"The text model's folder {folder} is missing.")
        graph = _graph(folder)
        if graph is None:
            raise InputError(
                f"The text model {origin.name} needs {_TOKENIZER} and {' or '.join(_GRAPHS)}."
                " Choose a sentence model in ONNX format."
            )
        return cls(Origin(origin.name, None if origin.is_folder else folder.name), graph, folder / _TOKENIZER)

    def fingerprint(self, usage: Usage) -> str:
        """A digest of all that decides the vectors."""
        digest = xxhash.xxh3_128(json.dumps(usage).encode())
        for path in filter(Path.is_file, (self.tokenizer, self.graph, Path(f"{self.graph}_data"))):
            with path.open("rb") as file:
                while block := file.read(1 << 20):
                    digest.update(block)
        return digest.hexdigest()


def _graph(folder: Path) -> Path | None:
    graphs = filter(Path.is_file, (folder / name for name in _GRAPHS))
    return next(graphs, None) if (folder / _TOKENIZER).is_file() else None


def _json(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.is_file() else {}


def _snapshot(origin: Origin) -> Path:
    """A known commit comes from the cache if it can. Otherwise the hub is asked first."""
    from huggingface_hub import model_info, snapshot_download

    def fetch(local: bool) -> Path:
        options: dict[str, Any] = {"allow_patterns": _FILES, "local_files_only": local}
        return Path(snapshot_download(origin.name, revision=origin.revision, **options))

    cached = None
    with suppress(OSError, ValueError):
        cached = folder if _graph(folder := fetch(local=True)) else None
    if cached and origin.revision:
        return cached
    try:
        # A download would wait without end behind a firewall that drops it.
        commit = model_info(origin.name, revision=origin.revision, timeout=_PATIENCE).sha
        if not (cached and cached.name == commit):
            progress.notice(f"Getting the text model {origin.name} from the Hugging Face Hub.")
        return fetch(local=False)
    except Exception as error:  # the client lets its HTTP library's errors through
        if cached:
            return cached
        cause = str(error).strip().partition("\n")[0].partition(". ")[0].rstrip(".")
        raise InputError(
            f"The text model {origin.name} is not on this machine, and the Hugging Face Hub did not give it"
            f" ({cause}). Check the name and the network."
        ) from error
