"""Make the benchmark data sets from files that Debian, conda-forge and Hugging Face distribute.

    python -m benchmarks.neighbors.prepare DATA fashion glosses sift
    python -m benchmarks.neighbors.prepare DATA words --vectors .../en_core_web_lg-3.8.0/vocab/vectors

fashion needs Debian's dataset-fashion-mnist; glosses its wordnet-base, and onnxruntime, tokenizers and
huggingface_hub; sift its mate-backgrounds and plasma-workspace-wallpapers, and opencv-python-headless; and
words conda-forge's spacy-model-en_core_web_lg (with --no-deps).
"""

import argparse
import gzip
from pathlib import Path

import numpy as np

MODEL = "Xenova/all-MiniLM-L6-v2"
PICTURES = (
    "backgrounds/mate/nature/*.jpg",
    "wallpapers/*/contents/images/2560x1600.jpg",
    "backgrounds/mate/abstract/Elephants_3840x2160.jpg",
    "wallpapers/SafeLanding/contents/images/1622x2880.jpg",
)

Parts = dict[str, np.ndarray]  # by the ending of the file's name


def fashion(options: argparse.Namespace) -> Parts:
    def images(part: str) -> np.ndarray:
        path = options.share / f"datasets/fashion-mnist/{part}-images-idx3-ubyte.gz"
        return np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, offset=16).reshape(-1, 784)

    return {"": images("train"), "_queries": images("t10k")}


def glosses(options: argparse.Namespace) -> Parts:
    """WordNet's definitions without their examples, and questions about words that it defines."""
    files = (options.share / f"wordnet/data.{part}" for part in ("noun", "verb", "adj", "adv"))
    lines = [line for file in files for line in file.read_text().splitlines() if not line.startswith(" ")]
    texts = {line.partition("| ")[2].split('; "')[0].strip() for line in lines}
    vectors = np.random.default_rng(0).permutation(
        embedded(sorted(texts, key=lambda text: (len(text), text)))
    )
    asked = (lines[line].split()[4] for line in np.random.default_rng(0).choice(len(lines), 2000))
    questions = embedded([f"what is {word.replace('_', ' ')}?" for word in asked])
    return {"": vectors[2000:], "_queries": vectors[:2000], "_questions": questions}


def embedded(texts: list[str]) -> np.ndarray:
    """The mean of each text's token vectors, at length 1."""
    import onnxruntime
    import tokenizers
    from huggingface_hub import hf_hub_download

    settings = tokenizers.Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    settings.padding = tokenizers.Padding()
    tokenizer, sums = settings.compile(), []
    model = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))
    for start in range(0, len(texts), 64):
        batch = tokenizer.encode_batch(texts[start : start + 64])
        ids, mask = np.array([text.ids for text in batch]), np.array([text.attention_mask for text in batch])
        tokens = model.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids})[0]
        sums.append((tokens * mask[..., None]).sum(axis=1))
    vectors = np.vstack(sums)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def sift(options: argparse.Namespace) -> Parts:
    import cv2

    detector = cv2.SIFT_create(contrastThreshold=0.02)
    paths = [path for pattern in PICTURES for path in sorted(options.share.glob(pattern))]
    pictures = (cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in paths if not path.is_symlink())
    found = (detector.detectAndCompute(picture, None)[1] for picture in pictures)
    rows = np.random.default_rng(0).permutation(np.concatenate([part for part in found if part is not None]))
    return {"": rows[5000:335_000], "_queries": rows[:5000]}


def words(options: argparse.Namespace) -> Parts:
    rows = np.load(options.vectors)
    rows = np.random.default_rng(0).permutation(rows[rows.any(axis=1)])
    return {"": rows[2000:], "_queries": rows[:2000]}


def main() -> None:
    makers = {maker.__name__: maker for maker in (fashion, glosses, sift, words)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="+", choices=makers)
    parser.add_argument("--vectors", type=Path, help="spaCy's vocab/vectors")
    parser.add_argument("--share", type=Path, default=Path("/usr/share"))
    options = parser.parse_args()
    if "words" in options.names and not options.vectors:
        parser.error("words needs --vectors")
    options.folder.mkdir(parents=True, exist_ok=True)
    for name in options.names:
        for ending, vectors in makers[name](options).items():
            np.save(options.folder / f"{name}{ending}", vectors.astype(np.float32))


if __name__ == "__main__":
    main()
