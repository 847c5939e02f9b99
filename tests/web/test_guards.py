import re

import httpx
import pytest

from starlace.web.guards import MAX_BODY


@pytest.fixture
def stranger(server):
    with httpx.Client(base_url=server.address, trust_env=False, timeout=None) as client:
        yield client


def bearing(secret):
    return {"Authorization": f"Bearer {secret}"}


def test_every_route_needs_the_token(server, stranger, workspace):
    description = stranger.get("/openapi.json").json()
    routes = [(method, path) for path, methods in description["paths"].items() for method in methods]
    assert len(routes) > 20
    token = server.keys.token
    for method, path in routes:
        assert description["paths"][path][method]["security"]
        for headers in ({}, bearing("wrong"), bearing(token[:-1]), {"Authorization": "Bearer é".encode()}):
            body = {"id": "007", "label": "x"}
            response = stranger.request(
                method, re.sub(r"{\w+}", "1", path), params={"token": token}, headers=headers, json=body
            )
            assert response.status_code == 401, path
    assert workspace.classes == []


def test_the_page_itself_is_public_and_holds_no_secret(server, stranger):
    for path in ("/", "/static/main.js", "/openapi.json"):
        response = stranger.get(path)
        assert response.status_code == 200
        assert server.keys.token not in response.text
    assert stranger.get("/static/%2e%2e/guards.py").status_code == 404
    assert stranger.get("/static/%2e%2e/api/workspace").status_code == 404


def test_foreign_hosts_and_origins_are_refused_despite_the_token(api, server):
    port = server.address.rpartition(":")[2]
    for host in (
        f"example.test:{port}",
        "localhost.example.test",
        "127.0.0.1.example.test",
        f"localhost:{port}@x",
    ):
        assert api.get("/workspace", headers={"Host": host}).status_code == 403
        assert api.get(server.address, headers={"Host": host}).status_code == 403
    for origin in ("https://example.test", "null", "http://127.0.0.1:1", f"{server.address}.example.test"):
        response = api.post("/labels/undo", headers={"Origin": origin})
        assert response.status_code == 403
        assert "access-control-allow-origin" not in response.headers
    assert api.post("/labels/undo", headers={"Origin": server.address}).status_code == 200
    tunnel = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
    assert api.get("/workspace", headers=tunnel).status_code == 200


def test_the_ticket_buys_the_token_once_and_nothing_else(server, stranger):
    ticket = bearing(server.keys.ticket)
    assert server.keys.token not in server.ticket_url
    assert stranger.get("/api/workspace", headers=ticket).status_code == 401
    assert stranger.post("/api/token", headers=ticket).json() == {"token": server.keys.token}
    assert stranger.post("/api/token", headers=ticket).status_code == 401


def test_answers_and_refusals_bind_the_browser(api, stranger):
    for response in (stranger.get("/"), stranger.get("/api/row"), api.get("/workspace"), api.get("/nothing")):
        policy = response.headers["content-security-policy"]
        assert "default-src 'none'" in policy and "require-trusted-types-for 'script'" in policy
        assert not re.search(r"unsafe|\*|http", policy)
        assert response.headers["referrer-policy"] == "no-referrer"
        assert response.headers["cache-control"] == "no-store"


def test_large_requests_are_refused(api):
    body = b'{"pattern": "' + b" " * MAX_BODY + b'"}'
    headers = {"Content-Type": "application/json"}
    assert api.post("/searches", content=body, headers=headers).status_code == 413
    assert (
        api.post("/searches", content=iter([body]), headers=headers).status_code == 413
    )  # of unstated length
    assert api.post("/searches", json={"pattern": "MATCH (a)", "seconds": 1e6}).status_code == 422
