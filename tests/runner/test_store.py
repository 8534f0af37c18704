import pytest

from fumehood import store
from fumehood.errors import FumehoodError, SandboxError
from fumehood.exposure import Exposure
from fumehood.rendezvous import runtime_dir


def test_a_record_is_private_versioned_and_whole(tmp_path):
    path = tmp_path / "new/record.json"
    store.save(path, {"a": 1})
    with pytest.raises(TypeError):
        store.save(path, {"a": object()})
    assert store.load(path) == {"a": 1}
    assert [file.stat().st_mode & 0o777 for file in (path.parent, *path.parent.iterdir())] == [0o700, 0o600]


@pytest.mark.parametrize(("content", "said"), [("", "damaged"), ("[]", "damaged"), ('{"format": 2}', "has format 2")])
def test_a_record_that_cannot_be_read_is_named_and_kept(tmp_path, content, said):
    (path := tmp_path / "record.json").write_text(content)
    with pytest.raises(FumehoodError, match=f"record.json .*{said}"):
        store.load(path)
    assert path.read_text() == content


def test_a_lock_excludes_and_leaves_no_file(tmp_path):
    with store.locked(tmp_path / "lock"):
        assert store.try_lock(tmp_path / "lock") is None
    assert list(tmp_path.iterdir()) == []


def test_a_runtime_folder_that_others_can_open_is_refused(monkeypatch, tmp_path):
    monkeypatch.setattr("fumehood.rendezvous.LONGEST_RUNTIME_DIR", 999)
    env = {"XDG_RUNTIME_DIR": str(tmp_path)}
    assert runtime_dir(env) == f"{tmp_path}/fumehood"
    (tmp_path / "fumehood").chmod(0o755)
    with pytest.raises(SandboxError, match="only you"):
        runtime_dir(env)


def test_a_path_that_only_passes_through_a_project_is_exposed(context, home):
    (home / "app/hop").symlink_to("/usr/bin")
    (home / "bin").symlink_to("app/hop")
    (home / "safe").symlink_to("/usr/bin")
    dirs = context().dirs
    assert not Exposure(dirs, None).reaches(home / "bin/env")
    Exposure(dirs, None).record(home / "app")
    assert Exposure(dirs, None).planted_link(home / "bin/env") == home / "app/hop"
    assert not Exposure(dirs, None).reaches(home / "safe/env")
