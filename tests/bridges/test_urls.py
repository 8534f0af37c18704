from urllib.parse import urlencode, urlsplit

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fumehood.bridges import urls
from fumehood.errors import UsageError

FIELDS = {
    "code": "true",
    "client_id": "9d1c250a-e61b-44d9-88ed-5944d1962f5e",
    "response_type": "code",
    "redirect_uri": "http://localhost:40123/callback",
    "scope": "user:profile user:inference",
    "code_challenge": "c" * 43,
    "code_challenge_method": "S256",
    "state": "s" * 43,
}


def login(page="https://claude.com/cai/oauth/authorize", **changes):
    return f"{page}?{urlencode({name: value for name, value in (FIELDS | changes).items() if value is not None})}"


def test_the_login_page_is_known_with_its_callback():
    assert urls.is_login(login())
    assert urls.callback_of(login()) == (40123, "/callback", "s" * 43)


@pytest.mark.parametrize(
    "url",
    [
        login("https://claude.com.example.test/cai/oauth/authorize"),
        login("http://claude.com/cai/oauth/authorize"),
        login("https://claude.ai/new"),
        login(redirect_uri="https://example.test/callback"),
        login(redirect_uri="http://localhost:40123/admin"),
        login(redirect_uri="http://localhost:0080/callback"),
        login(redirect_uri="http://localhost:99999/callback"),
        login(client_id="another"),
        login(state=None),
        login(returnTo="/elsewhere"),
        login() + "&redirect_uri=http://localhost:40124/callback",
        login() + "#fragment",
    ],
)
def test_a_lookalike_is_not(url):
    assert not urls.is_login(url)


@pytest.mark.parametrize(
    "url",
    ["", "-x", "javascript:1", "http://a@b/", "http://a\\@b/", "http://a/ b", "http://a/\n", "http://\u0430.test/"],
)
def test_only_plain_web_addresses_pass(url):
    with pytest.raises(UsageError):
        urls.checked(url)


def test_the_length_is_limited():
    longest = "http://a.test/".ljust(urls.LONGEST_URL, "x")
    assert urls.checked(longest) == longest
    with pytest.raises(UsageError):
        urls.checked(longest + "x")


@settings(derandomize=True, max_examples=500)
@given(st.text("ab.:/?#@\\1%", max_size=12))
def test_the_host_that_is_shown_is_the_one_that_is_visited(rest):
    try:
        url = urls.checked(f"https://a{rest}")
    except UsageError:
        return
    assert urls.host_of(url) == urlsplit(url).netloc
    assert not {"@", "\\", "%"} & set(urls.host_of(url))
