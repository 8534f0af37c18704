import pytest
from ansible.parsing.dataloader import DataLoader
from ansible.template import is_trusted_as_template

from fumehood.errors import UsageError
from fumehood.image.build import check_role
from fumehood.image.choices import PACKAGE_KINDS, Choices
from fumehood.image.commands import pkg, update
from fumehood.image.downloads import redacted
from fumehood.image.packages import check_names
from fumehood.image.playbook import as_text

GOOD = {
    "apt": ["g++", "libstdc++6", "tree=2.2.1-1"],
    "npm": ["typescript@5", "@scope/name@^1.2.3"],
    "pip": ["httpie==3.2.4", "black[d]>=24"],
    "cargo": ["just", "cargo-edit@0.13.0"],
}
BAD = ["", "-y", "--index-url=a", "a b", "a;b", "$(a)", "{{ a }}", "a\n", "./a", "/a", "a/b", "https://a", "a.tar.gz"]


@pytest.mark.parametrize("kind", PACKAGE_KINDS)
def test_a_name_is_never_an_option_a_path_or_shell_text(kind):
    check_names(kind, GOOD[kind])
    for name in BAD + ["git-", "?essential", "a.deb"] * (kind == "apt"):
        with pytest.raises(UsageError, match="is not the name of a package"):
            check_names(kind, [name])


@pytest.mark.parametrize(
    ("words", "problem"),
    [
        (["add", "tree"], "needs one of --apt"),
        (["add", "--apt"], "and a name"),
        (["add", "--apt", "--npm", "a"], "not allowed with"),
        (["add", "--apt", "--", "-y"], "is not the name of a package"),
        (["add", "--cargo", "just"], "cargo packages need the rust toolchain"),
        (["remove", "--apt", "tree"], "'tree' is not among your apt packages"),
        (["list", "tree"], "takes no names"),
    ],
)
def test_a_wrong_request_is_refused_before_any_build(context_for, words, problem):
    with pytest.raises(UsageError, match=problem):
        pkg(context_for("--with=none"), words)


def test_update_takes_only_a_version(context_for, capsys):
    with pytest.raises(UsageError, match="is not a version"):
        update(context_for("--dry-run"), ["npm:other@1"])
    update(context_for("--dry-run"), ["2.0.1"])
    assert capsys.readouterr().out.endswith(" to 2.0.1\n")


def test_lists_are_kept_outside_the_project(context_for, capsys):
    context = context_for()
    Choices({"apt": ["tree"]}, {"pip": ["black"]}, {}, "").save(context.dirs, context.project)
    assert not list(context.project.iterdir())
    for where, words, listed in [
        (context, [], "global\tapt\ttree\nproject\tpip\tblack\n"),
        (context, ["--project"], "project\tpip\tblack\n"),
        (context, ["--apt"], "global\tapt\ttree\n"),
        (context_for(project="other"), [], "global\tapt\ttree\n"),
    ]:
        pkg(where, ["list", *words])
        assert capsys.readouterr().out == listed


def test_a_role_that_a_sandbox_can_write_is_refused(context_for, tmp_path):
    context = context_for()
    for role in (tmp_path / "mine", context.project / "role"):
        (role / "tasks").mkdir(parents=True)
        (role / "tasks/main.yml").write_text("[]")
    check_role(context, tmp_path / "mine")
    (tmp_path / "mine/tasks/more.yml").symlink_to(context.project / "role/tasks/main.yml")
    for role in (tmp_path / "mine", context.project / "role"):
        with pytest.raises(UsageError, match="a sandbox can write"):
            check_role(context, role)


def test_variables_reach_ansible_as_text(tmp_path):
    variables = {"names": ["{{ 6 * 7 }}", "3.10", "true", "🙂"], "nested": {"key": "{% raw %}"}}
    (tmp_path / "variables.yml").write_text(as_text(variables))
    (tmp_path / "control.yml").write_text("key: '{{ 6 * 7 }}'")
    loaded, control = (
        DataLoader().load_from_file(str(tmp_path / name), trusted_as_template=True)
        for name in ("variables.yml", "control.yml")
    )
    assert loaded == variables and is_trusted_as_template(control["key"])
    assert not any(map(is_trusted_as_template, [*loaded["names"], loaded["nested"]["key"]]))


def test_logs_lose_logins_and_queries():
    said = "from https://me:p@ss@a.test/file?token=secret and http://b.test/@scope/name failed"
    assert redacted(said) == "from https://a.test/file and http://b.test/@scope/name failed"
