import numpy as np
import polars as pl
import pytest

from starlace import Workspace
from starlace.errors import InputError
from starlace.tables import write_table
from starlace.web.nodes import node_named
from starlace.workspace.building.link_scores import LinkScores
from tests.events.data import payments, transfers


@pytest.fixture(scope="module")
def cards(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cards")
    payments().write_csv(folder / "log.csv")
    return Workspace.create(folder / "cards", folder / "log.csv")


@pytest.fixture(scope="module")
def bank(tmp_path_factory):
    return Workspace.create(tmp_path_factory.mktemp("bank"), edges=transfers())


def test_a_burst_leads_with_a_rule_that_holds(cards):
    assert cards.time_column == "paid_at"
    assert list(cards.entity_columns) == ["user_id", "card_number", "device_id", "merchant_id"]
    worst = cards.anomalies(top=3)
    assert set(cards.frame(["card_number"], worst["id"]).to_series()) == {"stolen"}
    assert ": 6 events in the last hour" in worst["rule"][0]
    assert cards.frame(["anomaly_flag"]).to_series().sum() <= 0.01 * len(cards)
    for id, rule in zip(ids := cards.anomalies(top=40)["id"], cards.explain(ids), strict=True):
        assert id in cards.frame().filter(rule.to_polars())["id"], rule


def test_every_derived_column_has_a_description(cards, bank):
    assert list(cards.descriptions) == list(cards.columns)[7:-5]
    assert bank.descriptions["in_sum_amount"] == "The total amount of the links to this row"
    assert bank.descriptions["out_most_in_hour"] == "The most links from this row within one hour"


def test_entities_and_their_events(cards):
    cards.teach(cards.events("card_number", "stolen")["id"][:2], "fraud")
    ranked, rows = cards.entities("device id"), cards.frame().filter(device_id="d999")
    assert ranked.row(0, named=True) == {
        "id": "d999",
        "events": 6,
        "total": pytest.approx(rows["amount"].sum()),
        "first": rows["paid_at"][0],
        "last": rows["paid_at"][-1],
        "anomaly_score": rows["anomaly_score"].max(),
        "worst_event": rows["id"][rows["anomaly_score"].arg_max()],
        "flagged": rows["anomaly_flag"].sum(),
        "labelled": 2,
        "labelled_fraud": 2,
    }
    assert "-" not in ranked["id"]
    assert cards.entities("user_id", where="amount > 50")["events"].sum() == (payments()["amount"] > 50).sum()
    assert payments().join(cards.entities("user_id"), left_on="user_id", right_on="id").height == len(cards)
    assert cards.events("user_id", 2).height == (payments()["user_id"] == 2).sum()
    with pytest.raises(InputError, match="No event has"):
        cards.events("device_id", "-")


def test_payer_and_payee_share_their_ids(tmp_path):
    workspace = Workspace.create(tmp_path, transfers())
    assert workspace.entities("party").filter(id="mule")["events"].item() == 4
    assert workspace.events("payer", "mule")["payer_passed_on_last_day"].item() == 880


def test_tomorrow_gets_the_features_of_a_rebuild(cards, tmp_path):
    log, history = payments(), list(cards.descriptions)
    late = (log["paid_at"].dt.day() == 21) | (log["paid_at"].dt.day() == 30)
    log.filter(~late).write_csv(tmp_path / "old.csv")
    log.filter(late).write_csv(new := tmp_path / "new.csv")
    workspace = Workspace.create(tmp_path / "w", tmp_path / "old.csv")
    scored = workspace.score(new)
    assert scored.filter(log.filter(late)["card_number"] == "stolen")["new_alert"][1:].all()
    workspace.append(new)
    assert (
        workspace.frame()
        .sort("paid_at", "amount")[history]
        .equals(cards.frame().sort("paid_at", "amount")[history])
    )
    assert workspace.frame()["anomaly_score"].tail(late.sum()).to_list() == scored["score"].to_list()
    again = workspace.score(new)
    assert again["score"].equals(scored["score"]) and not again["new_alert"].any()
    for repeat in (new, tmp_path / "old.csv", log.filter(late).reverse()[1:]):
        with pytest.raises(InputError, match="already has"):
            workspace.append(repeat)
    with pytest.raises(InputError, match="card_number"):
        workspace.append(log.head(1).drop("card_number"))
    workspace.append(new, allow_repeats=True)
    assert len(workspace) == log.height + late.sum()


def test_an_ordinary_table_refuses_only_a_whole_file_again(tmp_path):
    rows = pl.DataFrame(np.random.default_rng(0).normal(size=(120, 2)))
    workspace = Workspace.create(tmp_path, rows)
    workspace.append(rows.head(5))
    for repeat in (rows, rows.head(5).reverse()):
        with pytest.raises(InputError, match="already has"):
            workspace.append(repeat)


def test_a_step_that_counts_the_rows_is_the_time(tmp_path):
    log = payments(300).drop("paid_at").with_row_index("Time")
    log.write_csv(tmp_path / "log.csv")
    workspace = Workspace.create(tmp_path / "w", tmp_path / "log.csv")
    assert workspace.time_column == "Time" and workspace.names.id == "id"
    workspace.append(log.tail(3).with_columns(pl.col("Time") + 3))
    assert workspace.frame()["user_id_steps_since_last"][-1] <= 3


def test_a_pandas_index_may_be_the_time(tmp_path):
    workspace = Workspace.create(tmp_path, payments(200).to_pandas().set_index("paid_at"))
    assert workspace.time_column == "paid_at" and workspace.frame()["paid_at"].dtype == pl.Datetime
    workspace.append(payments(60, seed=1).head(9).to_pandas().set_index("paid_at"))
    assert workspace.frame()["user_id_events_last_hour"].null_count() == 0


def test_the_choice_can_be_overridden(tmp_path):
    log = payments(200)
    assert Workspace.create(tmp_path, log, log=False).descriptions == {}
    workspace = Workspace.create(tmp_path, log, entities={"User ID": "who", "merchant_id": None})
    assert workspace.entity_columns == {"user_id": "who", "merchant_id": "merchant_id"}
    assert "device_id" not in Workspace.create(tmp_path, log, ignore=["device_id"]).entity_columns
    for options, message in [
        ({"time": "card_number"}, "neither dates nor numbers"),
        ({"entities": ["usr_id"]}, "Did you mean 'user_id'"),
        ({"entities": ["user_id"], "ignore": ["paid_at"]}, "--time"),
        ({"time": "paid_at", "entities": ["paid at"]}, "only one of"),
        ({"time": "paid_at", "log": False}, "--no-log"),
    ]:
        with pytest.raises(InputError, match=message):
            Workspace.create(tmp_path, log, **options)


def test_a_second_time_is_no_feature_but_a_second_date_is(tmp_path):
    log = payments(200)
    recipe = Workspace.create(tmp_path, log.with_columns(unix_time=log["paid_at"].dt.epoch("s"))).recipe
    assert list(recipe.scored) == ["amount", "hour_of_day"]
    recipe = Workspace.create(tmp_path, log.with_columns(signup=log["paid_at"].reverse())).recipe
    assert list(recipe.scored) == ["paid_at", "amount", "signup", "hour_of_day"]


def test_a_log_of_only_time_and_entities(tmp_path):
    log = payments(300).select(step=pl.col("paid_at").dt.epoch("s") // 60 % 10**5, card="card_number")
    workspace = Workspace.create(tmp_path, log)
    assert workspace.entities("card")["id"][0] == "stolen"


def test_an_export_builds_again_to_the_same(cards, tmp_path):
    cards.export(tmp_path / "all.csv", rules=True)
    again = Workspace.create(tmp_path / "w", tmp_path / "all.csv")
    assert again.frame(["anomaly_score"]).equals(cards.frame(["anomaly_score"]))


def test_links_are_scored_and_times_are_not_summed(bank):
    assert not [name for name in bank.columns if name.endswith("_ts")]
    assert bank.row("mule")["passed_on_in_day"] == 880 and bank.row("mule")["in_most_in_hour"] == 3
    assert bank.anomalies(top=1)["id"].item() == "mule"
    worst = bank.link_anomalies(top=3)
    assert (worst["amount"] >= 300).all() and worst["flagged"].all()
    assert "received and sent on" in worst.filter(source="mule")["rule"].item()
    assert bank.link_anomalies(None, "source = 'mule' AND anomaly_score > 1").height == 1


def test_new_links_score_as_they_do_once_added(tmp_path):
    log = transfers(400)
    workspace = Workspace.create(tmp_path, edges=log[:-20])
    scored = workspace.score_links(log[-20:])
    workspace.append(edges=log[-20:])
    stored = workspace.link_anomalies(20, f"ts >= {log['ts'][-20]}").sort("ts")
    assert stored.drop("rule").equals(scored.drop("rule"))
    assert workspace.score_links(log[-20:]).equals(scored)
    again = workspace.score(edges=log[-20:])
    assert again["score"].to_list() == workspace.frame(ids=again["id"])["anomaly_score"].to_list()
    assert not again["new_alert"].any()
    with pytest.raises(InputError, match="already has these 20 links"):
        workspace.append(edges=log[-20:])


@pytest.mark.parametrize("directed", [True, False])
def test_links_with_no_time_or_columns_are_scored(tmp_path, directed):
    workspace = Workspace.create(tmp_path, edges=transfers(300)["payer", "payee"], directed=directed)
    assert workspace.link_anomalies(top=3)["score"].is_sorted(descending=True)


def test_options_name_edge_columns(tmp_path):
    edges = transfers(200).with_columns(isFraud=pl.int_range(pl.len()) % 2, code=pl.int_range(pl.len()) % 7)
    nodes = pl.DataFrame({"id": [*(f"a{n}" for n in range(120)), "mule"], "isFraud": 0, "age": range(121)})
    for table in (None, nodes):
        workspace = Workspace.create(tmp_path, table, edges, ignore=["is_fraud"], kinds={"code": "category"})
        assert not [name for name in workspace.descriptions if "isFraud" in name or "code" in name]
        assert "isFraud" in workspace.link_columns
        with pytest.raises(InputError, match="Did you mean 'amount'"):
            Workspace.create(tmp_path, table, edges, ignore=["amont"])


@pytest.mark.filterwarnings("ignore:A false-alarm rate")
def test_user_2_is_not_merchant_2(tmp_path):
    edges = pl.DataFrame({"user_id": [1, 2, 3], "merchant_id": [2, 3, 1]})
    cycle = "MATCH (a)-->(b)-->(c)-->(a)"
    workspace = Workspace.create(tmp_path / "apart", edges=edges)
    workspace.append(edges=edges[:1].with_columns(merchant_id=1))
    assert workspace.links("user_id:1")["target"].to_list() == ["merchant_id:2", "merchant_id:1"]
    assert workspace.count(cycle).value == 0
    one_kind = dict.fromkeys(edges.columns, "party")
    assert Workspace.create(tmp_path / "w", edges=edges, entities=one_kind).count(cycle).value == 1
    friends = edges.rename({"merchant_id": "friend_id"})
    assert Workspace.create(tmp_path / "w", edges=friends).count(cycle).value == 1
    with pytest.raises(InputError, match="both a user_id and a merchant_id"):
        Workspace.create(tmp_path / "w", users := pl.DataFrame({"user_id": [1, 2, 3]}), edges)
    assert Workspace.create(tmp_path / "w", users, edges, entities=one_kind).count(cycle).value == 1
    with pytest.raises(InputError, match="both a user_id and a merchant_id"):
        Workspace.create(tmp_path / "w", edges=edges[:1]).append(edges=edges[1:])


@pytest.mark.filterwarnings("ignore:A false-alarm rate")
def test_ends_that_may_be_numbered_apart_are_never_merged_unasked(tmp_path):
    def rows(names, pairs, **options):
        edges = pl.DataFrame(pairs, names, orient="row")
        return len(Workspace.create(tmp_path, edges=edges, **options))

    counted, unknown = [(1, 2), (2, 3), (3, 1)], ["vet_id", "pet_owner_id"]
    assert rows(["doctor_id", "patient_id"], counted) == 6
    for names in (
        ["employee_id", "manager_id"],
        ["caller", "callee"],
        ["a_team", "b_team"],
        ["u", "v"],
    ):
        assert rows(names, counted) == 3
    for names in (unknown, ["driver_id", "rider_id"]):
        with pytest.raises(InputError, match=f"1 is in both {names[0]} and {names[1]}, and may"):
            rows(names, counted)
    assert rows(unknown, counted, entities=dict.fromkeys(unknown, "node")) == 3
    assert rows(unknown, counted, entities=dict(zip(unknown, "ab", strict=True))) == 6
    assert rows(unknown, [(f"n{a}", f"n{b}") for a, b in counted]) == 3
    assert rows(unknown, [(a * 7919, b * 7919) for a, b in counted]) == 3  # no chance
    assert rows(unknown, [(a, b) for a in range(9) for b in range(9) if a != b]) == 9  # nor this
    assert rows(unknown, [(n, (n + 1) % 60) for n in range(60)]) == 60
    unnamed = ["column_1", "column_2"]
    assert rows(unnamed, [(a, b) for a in range(9) for b in range(9)]) == 9
    with pytest.raises(InputError, match="is in both column_1 and column_2"):  # users and items
        rows(unnamed, [(a, b) for a in range(9) for b in range(20)])


@pytest.mark.filterwarnings("ignore:A false-alarm rate")
def test_a_missing_device_is_not_shared(tmp_path):
    edges = pl.DataFrame({"user": ["u1", "u2", "u3", "u4", "u5"], "device": ["-", "-", "NULL", "NULL", "d1"]})
    with pytest.warns(UserWarning, match="Left out 4 of 5"):
        assert Workspace.create(tmp_path, edges=edges).link_count == 1


def test_case_files(cards, bank, tmp_path):
    path = tmp_path / "case.xlsx"
    assert cards.export(path, where="card_number = 'stolen'", rules=True, links=True) == 6
    sheets = pl.read_excel(path, sheet_id=0)
    assert "6 events in the last hour" in sheets["rows"]["anomaly_rule"][-1]
    assert sheets["entities"]["id"].to_list() == ["2", "stolen", "d999", "2"]
    related = payments().filter((pl.col("user_id") == 2) | (pl.col("merchant_id") == 2))
    assert sheets["related events"].height == related.height - 6
    bank.export(path, ["mule"], links=True)
    sheets = pl.read_excel(path, sheet_id=0)
    assert sheets["links"].height == 4 and set(sheets["linked rows"]["id"]) == {"a1", "a2", "a3", "a4"}
    with pytest.raises(InputError, match="xlsx"):
        bank.export(tmp_path / "case.csv", links=True)


def test_entities_are_nodes(cards):
    rows = cards.frame().filter(pl.col("device_id") != "-")
    pairs = cards.query("MATCH (e)-[:device_id]->(d) RETURN e, d, e.id AS i, d.id AS j ORDER BY i")
    assert pairs.rows() == [(id, device, id, device) for id, device in rows["id", "device_id"].rows()]
    assert cards.match("MATCH (e)-[:device_id]->(d {id: 'd999'}) WHERE e.id > 0").frame().sort(
        "e"
    ).rows() == (rows.filter(device_id="d999")["id", "device_id"].rows())
    counts = rows["device_id"].value_counts()["count"]
    assert (
        cards.count("MATCH (a)-[:device_id]->(d)<-[:device_id]-(b)").value
        == (counts * (counts - 1) // 2).sum()
    )
    assert cards.count("MATCH (e)-[:user_id]->(x)<-[:merchant_id]-(f)").value == 0
    assert cards.count("MATCH (e)-->(:merchant_id {id: 2})").value == (payments()["merchant_id"] == 2).sum()
    assert cards.query("MATCH (e) RETURN count(*)").item() == len(cards)
    around = cards.query("MATCH (e {card_number: 'stolen'})--(x) RETURN DISTINCT x, x.id ORDER BY x.id")
    assert sorted(around.rows()) == [
        ("card_number:stolen", "stolen"),
        ("device_id:d999", "d999"),
        ("merchant_id:2", "2"),
        ("user_id:2", "2"),
    ]
    text = "UNWIND $all AS one MATCH (d:device_id {id: one.id}) RETURN d"
    assert cards.query(text, {"all": [{"id": "d999"}]}).item() == "d999"
    assert cards.match("MATCH (e)-[:device_id]->(d) RETURN e, d AS phone").entities == {"phone": "device_id"}
    (witness,) = cards.match("MATCH (e {id: 0})-[x:card_number]->(c)").witnesses()
    assert witness.edges["x"]["target"] == f"card_number:{payments()['card_number'][0]}"
    cards.teach(rows.filter(device_id="d999")["id"][:2], "fraud")
    shared = cards.query("MATCH (e)-[:device_id]->(d)<-[:device_id]-(f:fraud) RETURN count(DISTINCT e)")
    assert shared.item() == 6
    for text, message in [
        ("(e)-[:device]->(d)", "The types are"),
        ("(d:device_id {amount: 1})", "only property"),
    ]:
        with pytest.raises(InputError, match=message):
            cards.count(f"MATCH {text}")


def test_a_node_s_flag_does_not_score_the_links(bank, monkeypatch):
    monkeypatch.setattr(LinkScores, "columns", None)
    found = Workspace.open(bank.path).query("MATCH (a)-->() WITH a WHERE a.anomaly_flag RETURN DISTINCT a.id")
    assert set(found.to_series()) == set(bank.anomalies(None)["id"]) & set(bank.links()["source"])


@pytest.mark.parametrize("renamed", ["WITH x AS a", "WITH [x] AS xs UNWIND xs AS a"])
def test_a_node_s_name_may_pass_to_a_link(bank, renamed):
    text = f"MATCH (a)-[x]->() {renamed} WITH a WHERE a.anomaly_flag RETURN count(*)"
    assert Workspace.open(bank.path).query(text).item() == bank.link_anomalies(None).height


def test_patterns_test_the_scores_of_links(bank):
    found = bank.query("MATCH (a)-[x]->(b) WHERE x.anomaly_flag RETURN x.anomaly_score AS s ORDER BY s DESC")
    assert found["s"].to_list() == bank.link_anomalies(None)["score"].to_list()
    assert bank.count("MATCH (a)-[x]->(b) WHERE x.source_passed_on_last_day > 800").value == 1


@pytest.mark.parametrize(
    ("spelt", "suffix", "dtype"),
    [
        ("{}", "csv", pl.Int64),
        ("00{}", "csv", pl.String),
        ("{}", "parquet", pl.String),
        ("{}", "jsonl", pl.String),
    ],
)
def test_entity_ids_come_back_as_the_source_had_them(tmp_path, spelt, suffix, dtype):
    rows = payments().with_columns(pl.format(spelt, "user_id").alias("user_id"))
    write_table(rows, path := tmp_path / f"log.{suffix}")
    workspace = Workspace.create(tmp_path / "w", path, entities=["user_id"])
    expected = set(rows["user_id"].cast(dtype))
    assert set(workspace.entities("user_id")["id"]) == expected
    found = workspace.query("MATCH (u:user_id) RETURN u, u.id AS id")
    assert set(found["u"]) == set(found["id"]) == expected


def test_a_row_whose_id_is_spelt_as_an_entity_stays_a_row(tmp_path):
    rows = payments().with_columns(id=pl.format("user_id:{}", pl.int_range(pl.len())))
    workspace = Workspace.create(tmp_path, rows, id="id", entities=["user_id"])
    found = workspace.match("MATCH (e {id: 'user_id:2'})-[:user_id]->(u) RETURN [e, u] AS both, u")
    both, user = found.frame().row(0)
    assert user == rows["user_id"][2]
    named = [tuple(dict(node_named(name, found.prefixes)).values()) for name in both]
    assert named == [("user_id:2", None), (str(user), "user_id")]
