import errno
import hashlib
import os
import sys

import pytest

from copulf import InputError, write_sample
from copulf.core import files
from copulf.pipeline import cli
from copulf.pipeline.digest import content_digests
from support.mocks import mock, model


def test_a_large_file_is_read_once_until_it_changes(tmp_path, monkeypatch):
    reads, read = [], files.sha256
    monkeypatch.setattr(files, "sha256", lambda path: reads.append(path) or read(path))
    monkeypatch.setattr(files, "_SETTLED_SECONDS", 0)
    for byte in (b"a", b"b"):
        (new := tmp_path / "new").write_bytes(content := byte * 2**20)
        os.utime(new, (1e9, 1e9))
        path = new.replace(tmp_path / "table")
        for _ in range(3):
            assert files.remembered_sha256(path, tmp_path / "memory") == hashlib.sha256(content).hexdigest()
    assert len(reads) == 2


def test_a_readme_is_part_of_its_table(tmp_path):
    (table := tmp_path / "table1.dat").write_text("1.5")
    (tmp_path / "ReadMe").write_text("Jy")
    before = content_digests([table])
    (tmp_path / "ReadMe").write_text("mJy")
    assert content_digests([table]) != before


@pytest.fixture
def read_only(tmp_path, monkeypatch):
    """Permissions do not stop root, who may be running the tests."""

    def refuse(dir):
        raise OSError(errno.EROFS, "Read-only file system")

    monkeypatch.setattr(files.tempfile, "TemporaryFile", refuse)
    monkeypatch.chdir(tmp_path)
    return f"Nothing can be written in the folder {tmp_path}: Read-only file system"


def test_writing_from_python_in_a_read_only_folder(read_only):
    with pytest.raises(InputError, match=read_only):
        write_sample(mock(model(0.5), n=20), "new/sample.ecsv")


@pytest.mark.parametrize("command", ["init", "run"])
def test_the_command_in_a_read_only_folder(read_only, command, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["copulf", command])
    monkeypatch.setattr(os, "execv", None)
    assert cli.main() == 1
    assert read_only in capsys.readouterr().err


def test_a_full_disk_leaves_the_old_file(tmp_path):
    (path := tmp_path / "fit.json").write_text("old")
    with pytest.raises(InputError, match="No space left"), files.atomic(path) as partial:
        partial.write_text("ne")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
