"""Make the three benchmark data sets from files that Debian and conda-forge distribute.

    python -m benchmarks.neighbors.prepare DATA --vectors .../en_core_web_lg-3.8.0/vocab/vectors

Install Debian's dataset-fashion-mnist, mate-backgrounds and plasma-workspace-wallpapers, conda-forge's
spacy-model-en_core_web_lg (with --no-deps), and opencv-python-headless.
"""

import argparse
import gzip
from pathlib import Path

import cv2
import numpy as np

PICTURES = (
    "backgrounds/mate/nature/*.jpg",
    "wallpapers/*/contents/images/2560x1600.jpg",
    "backgrounds/mate/abstract/Elephants_3840x2160.jpg",
    "wallpapers/SafeLanding/contents/images/1622x2880.jpg",
)


def fashion(share: Path, part: str) -> np.ndarray:
    data = gzip.decompress((share / f"datasets/fashion-mnist/{part}-images-idx3-ubyte.gz").read_bytes())
    return np.frombuffer(data, np.uint8, offset=16).reshape(-1, 784)


def sift(share: Path) -> np.ndarray:
    detector = cv2.SIFT_create(contrastThreshold=0.02)
    paths = [path for pattern in PICTURES for path in sorted(share.glob(pattern)) if not path.is_symlink()]
    found = (
        detector.detectAndCompute(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE), None)[1] for path in paths
    )
    return np.concatenate([descriptors for descriptors in found if descriptors is not None])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--vectors", type=Path, required=True, help="spaCy's vocab/vectors")
    parser.add_argument("--share", type=Path, default=Path("/usr/share"))
    options = parser.parse_args()
    random, words = np.random.default_rng(0), np.load(options.vectors)
    words = random.permutation(words[words.any(axis=1)])
    descriptors = random.permutation(sift(options.share))
    options.folder.mkdir(parents=True, exist_ok=True)
    for name, rows, queries in [
        ("fashion", fashion(options.share, "train"), fashion(options.share, "t10k")),
        ("sift", descriptors[5000:335_000], descriptors[:5000]),
        ("words", words[2000:], words[:2000]),
    ]:
        np.save(options.folder / name, rows.astype(np.float32))
        np.save(options.folder / f"{name}_queries", queries.astype(np.float32))


if __name__ == "__main__":
    main()
