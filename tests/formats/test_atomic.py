import errno
import os
import subprocess
import sys

import pytest

from npusim.errors import InputError
from npusim.formats.atomic import check_writable, whole_file

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


def test_the_file_appears_only_at_the_end(tmp_path):
    path = tmp_path / "out.txt"
    check_writable(path)
    with whole_file(path, "w") as file:
        file.write("µs")
        assert not path.exists()
    assert path.read_bytes() == "µs".encode()
    assert os.listdir(tmp_path) == ["out.txt"]


@pytest.mark.parametrize(
    ("failure", "seen"), [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, ""), InputError)]
)
def test_a_failure_keeps_the_old_file(tmp_path, failure, seen):
    path = tmp_path / "out"
    path.write_text("old")
    with pytest.raises(seen), whole_file(path) as file:
        file.write(b"new")
        raise failure
    assert path.read_text() == "old"
    assert os.listdir(tmp_path) == ["out"]


def test_places_that_cannot_be_written(tmp_path):
    (tmp_path / "file").touch()
    causes = {"absent/x": "does not exist", ".": "is a folder", "new/": "is a folder", "file/x": "directory"}
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            check_writable(f"{tmp_path}/{name}")
        with pytest.raises(InputError, match=cause), whole_file(f"{tmp_path}/{name}"):
            pass


def test_a_read_only_file_is_not_replaced(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setattr(os, "access", lambda path, mode: False)  # permissions do not bind root
    with pytest.raises(InputError, match="permission denied"):
        check_writable(tmp_path / "file")


@posix
def test_permissions_and_links_are_kept(tmp_path):
    usual, new, old, link = (tmp_path / name for name in ("usual", "new", "old", "link"))
    usual.touch()
    old.touch(0o600)
    link.symlink_to(old)
    for path in (new, link):
        with whole_file(path) as file:
            file.write(b"x")
    assert new.stat().st_mode == usual.stat().st_mode
    assert link.is_symlink()
    assert (old.read_bytes(), old.stat().st_mode & 0o777) == (b"x", 0o600)


@posix
def test_redirected_standard_output_is_written_in_place(tmp_path):
    script = "from npusim.formats.atomic import *\nwith whole_file('/dev/stdout', 'w') as f: f.write('b')"
    (tmp_path / "log").write_text("a")
    with open(tmp_path / "log", "a") as log:
        subprocess.run([sys.executable, "-c", script], stdout=log, check=True)
    assert (tmp_path / "log").read_text() == "ab"
