import json

import polars as pl

from tests.events.data import payments, transfers


def test_from_a_log_to_a_case_file(starlace):
    log = payments(400)
    log[:-5].write_csv("log.csv")
    log[-5:].write_csv("today.csv")
    out, err = starlace("build", "log.csv", "--out", "w", "--entity", "card_number=card", "--time", "paid_at")
    assert "entity: card" in out and "the time paid_at and the entities card_number" in err
    (worst,) = json.loads(starlace("anomalies", "w", "--per", "card", "--top", 1, "--format", "json")[0])
    assert (worst["id"], worst["events"]) == ("stolen", 6) and "events in the last hour" in worst["rule"]
    assert "new_alert" in starlace("score", "w", "today.csv")[0]
    starlace("append", "w", "today.csv")
    assert "--allow-repeats" in starlace("append", "w", "today.csv", status=2)[1]
    starlace("append", "w", "today.csv", "--allow-repeats")
    assert (
        "6 rows"
        in starlace("export", "w", "c.xlsx", "--where", "device_id = 'd999'", "--rules", "--links")[1]
    )
    assert list(pl.read_excel("c.xlsx", sheet_id=0)) == ["rows", "entities", "related events"]


def test_links(starlace):
    transfers(400).write_csv("links.csv")
    starlace("build", "--edges", "links.csv", "--out", "w")
    assert "mule" in starlace("anomalies", "w", "--links", "--top", 1)[0]
    transfers(3, seed=1).write_csv("new.csv")
    assert (
        len(json.loads(starlace("score", "w", "--edges", "new.csv", "--links", "--format", "json")[0])) == 7
    )


def test_a_question_shows_whole_names_and_times_on_a_narrow_screen(starlace, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    payments(400).write_csv("log.csv")
    starlace("build", "log.csv", "--out", "w")
    table = starlace("label", "w", typed="q\n")[0].split("\n… and")[0]
    assert "_events_last_hour " in table and "similar" in table and "…" not in table
    assert max(map(len, table.splitlines())) <= 80
