"""`starlace.serve`."""

import html
import re

import httpx
import pytest

import starlace


def fetch(url, **headers):
    return httpx.get(url, headers=headers, trust_env=False, timeout=None)


def test_it_serves_behind_the_same_guards_until_stopped(workspace):
    with starlace.serve(workspace) as page:
        address, token = page.url.split("/#token=")
        bearer = {"Authorization": f"Bearer {token}"}
        assert fetch(f"{address}/api/workspace", **bearer).json()["name"] == "odd"
        assert fetch(f"{address}/api/workspace").status_code == 401
        assert fetch(f"{address}/api/workspace", **bearer, Origin="http://localhost:8888").status_code == 403
    assert page._repr_html_() is None and token not in repr(page)
    with pytest.raises(httpx.ConnectError):
        fetch(address)


def test_only_the_address_in_the_cell_can_be_framed_and_it_opens_no_data(odd):
    def ancestors(url):
        return fetch(url).headers["content-security-policy"].partition("frame-ancestors ")[2]

    with starlace.serve(odd) as page:
        source = html.unescape(re.search(r'<iframe src="([^"#]*)#token=', page._repr_html_())[1])
        address, secret = source.split("/?frame=")
        assert ancestors(source).startswith("http://127.0.0.1:* ") and " * " not in f" {ancestors(source)} "
        for other in ("/", "/?frame=", f"/?frame={secret[:-1]}", f"/static/index.html?frame={secret}"):
            assert ancestors(address + other) == "'none'"
        assert fetch(f"{address}/api/workspace", Authorization=f"Bearer {secret}").status_code == 401
