"""Each tutorial runs from top to bottom, and ends as its prose says."""

import difflib
import re
from pathlib import Path

import pytest

from tests.tutorials import TERMINAL, follow

TUTORIALS = Path(__file__).parents[1] / "docs" / "tutorials"
OUTCOMES = {
    "payments": [r"rule\n *\d+ +[\d.]+ +9001 ", r"D7777 +┆ 9002 .*\n.*9003 .*\n.*9004 ", "Wrote 10 rows"],
    "messages": [r"(4[6-9]|50) of 50 right", r"\['billing' 'delivery' 'damage'\]", "Wrote 2,000 rows"],
    "embeddings": [r"asked for 0.99, got (0.99|1)", r"\[6 6 6\]", "14374 True"],
}


def printed_words(text):
    """Without the numbers, whose last digits vary with the processor."""
    return re.findall(r"[A-Za-z_]+", "".join(re.findall(r"(?ms)^```(?:text|console)\n(.*?)^```", text)))


@pytest.mark.parametrize("page", sorted(TUTORIALS.glob("*.md")), ids=lambda page: page.stem)
def test_tutorial(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, value in TERMINAL.items():
        monkeypatch.setenv(name, value)
    shown = page.read_text("utf-8")
    fresh = follow(shown)
    assert [outcome for outcome in OUTCOMES[page.stem] if not re.search(outcome, fresh)] == [], fresh
    assert (tmp_path / f"{page.stem}.png").exists()
    likeness = difflib.SequenceMatcher(None, printed_words(shown), printed_words(fresh), autojunk=False)
    assert likeness.ratio() > 0.8, f"Its output has changed. Run: python tests/tutorials.py {page}"
