from tests.web.oddities import IDS, IMAGE, LONG_ID, SCRIPT

OTHER = {"X-Tab": "other"}


def teach(api, id, label, headers=None, **more):
    return api.post("/labels/teach", json={"id": id, "label": label, **more}, headers=headers).json()


def asked(api, headers=None, **query):
    return api.get("/labels/next", params=query, headers=headers).json()["id"]


def test_labels_are_stored_and_taken_back(api, workspace):
    assert asked(api) == workspace.suggest()[0]
    for id, label in [("007", "zebra"), (LONG_ID, IMAGE), (SCRIPT, "ant")]:
        assert teach(api, id, label)["count"] == 1
    assert [known["name"] for known in api.get("/workspace").json()["classes"]] == ["zebra", IMAGE, "ant"]
    assert api.post("/labels/undo").json() == {"count": 1, "id": SCRIPT}
    api.post("/labels/forget", json={"id": "007"})
    assert workspace.labels()["id", "label"].rows() == [(LONG_ID, IMAGE)]
    first = asked(api)
    api.post("/labels/skip", json={"id": first})
    assert asked(api) != first


def test_a_row_is_kept_from_other_tabs_until_it_is_released(api):
    first = asked(api)
    assert asked(api, OTHER) != first
    api.post("/labels/release")
    assert asked(api, OTHER) == first


def test_a_selection_is_one_step_that_leaves_the_audit_and_the_steps_of_others_alone(api, workspace):
    workspace.teach(IDS[:5], "imported")
    workspace.teach(IDS[5], "audited", audit=True)
    before = workspace.labels()
    api.post("/selection", json={"ids": IDS[3:40]})
    saved = teach(api, None, "all")
    assert (saved["count"], saved["replaced"], saved["audited"]) == (36, {"imported": 2}, 1)
    assert workspace.labels().filter(label="all")["id"].to_list() == IDS[3:5] + IDS[6:40]
    assert [api.post("/labels/undo").json()["count"] for _ in range(2)] == [36, 0]
    assert workspace.labels().equals(before)


def test_a_key_means_its_class_under_any_name(api, workspace):
    workspace.teach(IDS[:2], ["cat", "dog"])
    keys = workspace.class_keys()
    workspace.rename_class("cat", "lynx")
    assert teach(api, IDS[2], "cat", key=keys["cat"])["label"] == "lynx"
    workspace.rename_class("dog", "lynx", merge=True)
    assert "not saved" in teach(api, IDS[3], "dog", key=keys["dog"])["message"]
    assert workspace.labels()["label"].to_list() == ["lynx"] * 3


def test_the_hit_rate_counts_the_answers_to_a_search(api):
    teach(api, "007", "rare")
    for label in ["rare", "common", "common"]:
        teach(api, asked(api, mode="find", find="rare"), label)
    standing = api.get("/labels/standing", params={"find": "rare"}).json()
    assert standing["hit_rate"] == {"rate": 1 / 3, "hits": 1, "asked": 3}
    assert api.get("/labels/standing", params={"find": "Rare"}).json()["near"] == ["rare"]


def test_a_review_brings_a_wrong_label_first_and_goes_on_after_a_skip(api, workspace):
    labels = ["abc"[n % 3] for n in range(90)]
    labels[30] = "b"
    workspace.teach(IDS[:90], labels)
    assert api.get("/labels/next", params={"mode": "review"}).json() == {
        "id": IDS[30],
        "suggested_label": "a",
    }
    api.post("/labels/skip", json={"id": IDS[30]})
    assert asked(api, mode="review") != IDS[30]
    assert workspace.labels()["label"].to_list() == labels
