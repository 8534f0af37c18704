import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fumehood.errors import UsageError
from fumehood.furnish import documents
from fumehood.furnish.commands import needs
from fumehood.furnish.history import History
from fumehood.furnish.merge import merged
from fumehood.furnish.redact import Redactor

values = st.recursive(
    st.integers(0, 3), lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("abc"), inner)
)
objects = st.dictionaries(st.sampled_from("abc"), values)


@given(objects, objects)
def test_when_one_side_alone_changed_its_version_stands(before, after):
    assert merged(before, before, after) == after
    assert merged(before, after, before) == after


def test_when_both_changed_each_keeps_its_own_and_the_host_wins_a_tie():
    before = {"model": "a", "allow": ["x", "y"], "gone": {"k": 1}}
    host = {"model": "b", "allow": ["y", "z"]}
    inside = {"model": "c", "allow": ["x", "y", "mine"], "gone": {"k": 1, "mine": 2}, "theme": "dark"}
    assert merged(before, host, inside) == {
        "model": "b",
        "allow": ["y", "mine", "z"],
        "gone": {"mine": 2},
        "theme": "dark",
    }


def test_no_secret_survives_redaction():
    redactor = Redactor()
    servers = {
        "env": {"command": "x", "env": {"ANY_NAME": "hush", "PIN": "1234", "DEBUG": "1", "REF": "${HOME}"}},
        "header": {"url": "https://a.test", "headers": {"Authorization": "Bearer hush"}},
        "address": {"url": "https://me:hush@a.test"},
        "query": {"url": "https://a.test/?api_key=hush"},
        "argument": {"command": "x", "args": ["--token", "hush"]},
    }
    kept = redactor.servers(servers), redactor.settings({"env": {"URL": "hush"}, "apiKeyHelper": "echo hush"})
    assert "hush" not in json.dumps([kept, redactor.skipped])
    assert kept[0]["env"]["env"] == {"ANY_NAME": "${ANY_NAME:-}", "PIN": "${PIN:-}", "DEBUG": "1", "REF": "${HOME}"}
    assert redactor.withheld["MCP_HEADER_AUTHORIZATION"] == "Bearer hush"


@pytest.mark.parametrize(
    ("command", "needed"),
    [
        ("A=1 afplay x.wav", ["afplay"]),
        ('python3 "$HOME/a b.py" x', ["python3", "/h/a b.py"]),
        ('"$CLAUDE_PROJECT_DIR"/check.sh', []),
        ("if true; then x; fi", []),
        ("echo 'unclosed", []),
    ],
)
def test_what_a_hook_needs(command, needed):
    assert needs({"command": command}, "/h") == needed


def test_documents_as_people_save_them():
    assert documents.parse(b'\xef\xbb\xbf{\r\n"a": 1\r\n}\r\n', "f") == {"a": 1}
    with pytest.raises(UsageError, match=r"f is not valid JSON.*line 1"):
        documents.parse(b'{"a": 1,}', "f")


def test_a_folder_name_that_two_projects_share_gives_neither_the_others_history(tmp_path):
    folder = tmp_path / "projects/-src-a-b"
    (folder / "memory").mkdir(parents=True)
    (folder / "memory/MEMORY.md").touch()
    (folder / "ours.jsonl").write_text('{"type": "summary"}\n{"cwd": "/src/a-b"}\n')

    def names():
        return sorted(name.rpartition("/")[2] for name, _ in History(tmp_path, tmp_path / "/src/a-b").entries())

    assert names() == ["MEMORY.md", "ours.jsonl"]
    (folder / "theirs.jsonl").write_text('{"cwd": "/src/a/b"}\n')
    assert names() == ["ours.jsonl"]
