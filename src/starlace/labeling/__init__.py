"""Active learning: which rows to label, and what the rest are."""

from typing import TYPE_CHECKING

from starlace import lazy
from starlace.labeling.audit import Audit
from starlace.labeling.labeler import Labeler
from starlace.labeling.pal import PAL
from starlace.labeling.suspects import Suspects

if TYPE_CHECKING:
    from starlace.labeling.classifier import Classifier

__all__ = ["PAL", "Audit", "Classifier", "Labeler", "Suspects"]

__getattr__ = lazy.exports(__name__, Classifier="classifier")  # which imports scikit-learn
