import json
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fumehood.bridges.ide_filter import IdeFilter, is_visible
from fumehood.mounts import Mount


@pytest.fixture
def project(tmp_path):
    project = tmp_path.resolve() / "app"
    project.mkdir()
    (project / "link").symlink_to(tmp_path)
    return project


@pytest.fixture
def rules(project):
    mounts = [Mount("bind", str(project), project, True, "project"), Mount("tmpfs", "ro", project / "hid", False, "")]
    return IdeFilter(lambda path: is_visible(path, project, mounts), ["granted"])


def call(rules, tool, number=7, **arguments):
    params = {"name": tool, "arguments": arguments}
    return rules.from_sandbox(json.dumps({"id": number, "method": "tools/call", "params": params}))


def diff(rules, old, new):
    return call(rules, "openDiff", old_file_path=old, new_file_path=new, new_file_contents="", tab_name="tab")


@pytest.mark.parametrize("place", ["/../x", "/link/x", "/link", "-other/x", "/hid/x", "/x\0"])
def test_nothing_passes_about_a_file_that_the_sandbox_cannot_see(rules, project, place):
    def selection(path):
        return rules.from_ide(json.dumps({"method": "selection_changed", "params": {"filePath": path}})).to_sandbox

    good, bad = f"{project}/new file", f"{project}{place}"
    assert diff(rules, good, good).to_ide
    assert call(rules, "getDiagnostics", uri=f"file://{good}").to_ide
    assert selection(good)
    for refused in (diff(rules, bad, good), diff(rules, good, bad), call(rules, "getDiagnostics", uri=f"file://{bad}")):
        assert refused.to_ide is None
        assert refused.to_sandbox["id"] == 7
    assert selection(bad) is None


@pytest.mark.parametrize("place", ["%2e%2e/x", "%6cink/x", "link#x", "link?x"])
def test_a_uri_must_be_harmless_however_it_is_read(rules, project, place):
    assert call(rules, "getDiagnostics", uri=f"file://{project}/{place}").to_ide is None


def test_other_tools_are_neither_listed_nor_called_unless_granted(rules, project):
    asked = rules.from_sandbox('{"id": "a", "method": "tools/list"}').to_ide
    tools = [{"name": name} for name in ("executeCode", "openFile", "openDiff", "granted")]
    answer = rules.from_ide(json.dumps({"id": asked["id"], "result": {"tools": tools}})).to_sandbox
    assert answer == {"id": "a", "result": {"tools": tools[2:]}}
    assert call(rules, "executeCode", code="1").to_ide is None
    assert call(rules, "openFile", filePath=f"{project}/x").to_ide is None
    assert call(rules, "granted", code="1").to_ide["params"] == {"name": "granted", "arguments": {"code": "1"}}


def test_only_its_own_tabs_can_be_closed(rules, project):
    assert call(rules, "close_tab", tab_name="tab").to_ide is None
    diff(rules, f"{project}/x", f"{project}/x")
    assert call(rules, "close_tab", tab_name="tab").to_ide


def test_diagnostics_are_filtered_even_if_a_request_number_is_reused(rules, project):
    asked = call(rules, "getDiagnostics").to_ide
    rules.from_sandbox('{"id": 7, "method": "ping"}')
    files = [{"uri": f"file://{project}/a%20b"}, {"uri": "file:///elsewhere"}]
    result = {"content": [{"type": "text", "text": json.dumps(files)}]}
    answer = rules.from_ide(json.dumps({"id": asked["id"], "result": result})).to_sandbox
    assert json.loads(answer["result"]["content"][0]["text"]) == files[:1]


def test_the_ide_is_not_told_a_process_id_of_the_sandboxs(rules):
    told = rules.from_sandbox('{"method": "ide_connected", "params": {"pid": 1}}').to_ide
    assert told["params"] == {"pid": os.getpid()}


WORDS = st.sampled_from(["id", "method", "params", "name", "arguments", "tools/call", "openDiff", "initialize", "x"])
NOISE = st.recursive(WORDS | st.none() | st.integers(), lambda inner: st.lists(inner) | st.dictionaries(WORDS, inner))


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.fixed_dictionaries({"id": NOISE, "method": WORDS | NOISE, "params": NOISE}) | NOISE)
def test_noise_reaches_nobody(message):
    rules = IdeFilter(lambda path: False, [])
    assert rules.from_sandbox(json.dumps(message)).to_ide is None
    assert rules.from_ide(json.dumps(message)).to_sandbox is None
