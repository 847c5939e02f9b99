"""Active learning: which rows to label, and what the rest are."""

from starlace.labeling.audit import Audit
from starlace.labeling.labeler import Labeler
from starlace.labeling.pal import PAL

__all__ = ["PAL", "Audit", "Labeler"]
