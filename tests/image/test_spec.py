import subprocess
import sys

import pytest

from fumehood.errors import BuildError, UsageError
from fumehood.image.build import pinned_versions
from fumehood.image.choices import Choices
from fumehood.image.commands import build
from fumehood.image.pins import load_pins
from fumehood.image.spec import host_arch, image_spec
from fumehood.image.stages import image_stages

HASH = "ab" * 32


def stage_refs(context, **changes):
    choices = Choices({}, {}, {}, "")._replace(**changes)
    return {stage.name: stage.ref for stage in image_stages(image_spec(context, choices=choices), "amd64")}


def redone(before, after):
    return [name for name in after if after[name] != before.get(name)]


def test_the_same_contents_have_the_same_name(context_for):
    def ref(*flags, **details):
        return image_spec(context_for(*flags, **details)).ref

    assert ref() == ref("--with=rust,go", "--with=python,node,go") == ref("--engine=docker", project="other")
    assert ref() == ref("--npm-mirror=https://a:b@mirror.test") == image_spec(context_for(), host_arch()).ref
    assert ref("--with=go,none,rust") == ref("--with=rust")
    assert len({ref(), ref("--with=none"), ref("--base=pull"), ref(f"--pin=a=https://a.test/a#sha256={HASH}")}) == 4


@pytest.mark.parametrize(
    ("role", "stages"),
    [
        ("everyday", ["everyday", "toolchains", "sandbox", "claude"]),
        ("npm", ["toolchains", "sandbox", "claude"]),
        ("sandbox", ["sandbox", "claude"]),
        ("java", ["claude"]),
    ],
)
def test_an_edit_redoes_only_the_stages_from_its_own_up(context_for, roles, role, stages):
    before = stage_refs(context_for())
    (roles / role / "notes").write_text("edited")
    assert redone(before, stage_refs(context_for())) == stages


def test_bytecode_is_no_edit(context_for, roles):
    before = stage_refs(context_for())
    (roles / "everyday/__pycache__").mkdir()
    (roles / "everyday/__pycache__/a.pyc").write_text("compiled")
    assert stage_refs(context_for()) == before


def test_each_choice_redoes_only_what_it_must(context_for):
    context = context_for()
    before = stage_refs(context)
    assert redone(before, stage_refs(context, claude_pin={"version": "9.0.0", "sha256": {"amd64": HASH}})) == ["claude"]
    assert redone(before, stage_refs(context, packages={"apt": ["tree"]})) == ["extras", "sandbox", "claude"]
    assert redone(before, stage_refs(context, refreshed="now")) == list(before)
    assert stage_refs(context_for("--no-extras"), packages={"apt": ["tree"]}) == before


def test_the_users_role_is_an_input(context_for, tmp_path):
    with pytest.raises(UsageError, match=r"cannot read the role .*mine: No such file"):
        image_spec(context_for("--role=../mine"))
    (tmp_path / "mine").mkdir()
    before = image_spec(context_for("--role=../mine")).ref
    (tmp_path / "mine/file").write_text("edited")
    assert image_spec(context_for("--role=../mine")).ref != before


def test_a_toolchain_without_a_pin_for_the_architecture_is_refused_by_name(context_for, monkeypatch):
    pins = load_pins()
    pins["deno"]["sha256"].pop("arm64")
    monkeypatch.setattr("fumehood.image.stages.load_pins", lambda: pins)
    assert build(context_for("--dry-run", "--with=deno"), ["--arch=amd64"]) == 0
    with pytest.raises(BuildError, match="deno has no pin for arm64"):
        build(context_for("--dry-run", "--with=deno"), ["--arch=arm64"])


def test_dry_run_prints_stages_roles_and_pins_but_no_address(context_for, capsys):
    build(context_for("--dry-run", f"--pin=mine=https://me:hunter2@a.test/a#sha256={HASH}"), ["--arch=amd64"])
    printed, uv = capsys.readouterr().out, load_pins()["uv"]
    assert "stage toolchains\n  roles node, python, go, rust, tidy\n" in printed
    assert f"  pin uv: pypi uv {uv['version']} sha256:{uv['sha256']['amd64']}\n" in printed
    assert HASH in printed and "hunter2" not in printed


def test_pinned_versions_are_those_in_the_image(context_for):
    context, pins = context_for("--with=python"), load_pins()
    Choices({}, {}, {"version": "9.0.0", "sha256": {"amd64": HASH}}, "").save(context.dirs, context.project)
    assert pinned_versions(context) == {
        "claude-code": "9.0.0",
        **{name: pins[name]["version"] for name in ("uv", "poetry")},
    }


def test_naming_the_image_imports_nothing_heavy():
    ask = "import sys, fumehood.image.spec; print(*sys.modules)"
    modules = set(subprocess.check_output([sys.executable, "-c", ask], text=True).split())
    assert "fumehood.image.settings" in modules and not modules & {"yaml", "dataclasses", "ansible", "subprocess"}


@pytest.mark.parametrize(
    "flag", ["--with=golang", "--base=debian:13", "--image=-x", "--pin=a=https://a.test/a", "--apt-mirror=a.test"]
)
def test_a_malformed_setting_says_what_was_expected(context_for, flag):
    with pytest.raises(UsageError) as refused:
        image_spec(context_for(flag))
    assert refused.value.hint.startswith("expected")
