import subprocess
import sys

import pytest

from irinspect.runtime.errors import FileError
from irinspect.storage.manifest import MANIFEST_NAME
from irinspect.storage.output_directory import OutputDirectory, open_output_directory


def read_tree(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def write_files(path, **texts):
    with open_output_directory(path, ["*.txt"]) as directory:
        for stem, text in texts.items():
            directory.write_text(f"{stem}.txt", text)


def test_a_managed_file_is_replaced(tmp_path):
    write_files(tmp_path, table="first")
    write_files(tmp_path, table="second")
    assert (tmp_path / "table.txt").read_text() == "second"


@pytest.mark.parametrize(("is_managed", "cause"), [(False, "was not written by"), (True, "was changed after")])
def test_a_users_file_is_refused_before_anything_changes(tmp_path, is_managed, cause):
    if is_managed:
        write_files(tmp_path, table="ours")
    (tmp_path / "table.txt").write_text("user")
    expected_tree = read_tree(tmp_path)
    with pytest.raises(FileError, match=rf"table\.txt: {cause}"):
        write_files(tmp_path, other="new", table="new")
    assert read_tree(tmp_path) == expected_tree


def test_a_file_saved_during_the_write_is_kept(tmp_path):
    with open_output_directory(tmp_path) as directory, pytest.raises(FileError), directory.write_file("a.txt") as path:
        path.write_text("ours")
        (tmp_path / "a.txt").write_text("user")
    assert (tmp_path / "a.txt").read_text() == "user"


def test_only_managed_files_are_deleted(tmp_path):
    write_files(tmp_path, managed="a", modified="b")
    (tmp_path / "modified.txt").write_text("c")
    (tmp_path / "foreign.txt").write_text("d")
    with open_output_directory(tmp_path) as directory:
        assert directory.delete_files(directory.list_files("*.txt")) == ["foreign.txt", "modified.txt"]
        assert directory.list_files("*.txt") == ["foreign.txt", "modified.txt"]


def test_links_are_not_followed_out_of_the_directory(tmp_path):
    (tmp_path / "originals").mkdir()
    (tmp_path / "out").mkdir()
    (tmp_path / "out/images").symlink_to(tmp_path / "originals")
    with open_output_directory(tmp_path / "out") as directory, pytest.raises(FileError, match="outside --out"):
        directory.write_text("images/a.jpg", "x")
    assert not read_tree(tmp_path / "originals")


@pytest.mark.parametrize("input_name", ["out", "out/a.tiff", "out/images/day1", "link"])
def test_a_directory_that_holds_inputs_is_refused(tmp_path, input_name):
    (tmp_path / "out/images/day1").mkdir(parents=True)
    (tmp_path / "out/a.tiff").write_bytes(b"frame")
    (tmp_path / "link").symlink_to(tmp_path / "out/images")
    options = {"input_paths": [tmp_path / input_name], "subdirectory_names": ["images"]}
    with pytest.raises(FileError, match="holds the inputs"), open_output_directory(tmp_path / "out", **options):
        pass
    assert list(read_tree(tmp_path / "out")) == [tmp_path / "out/a.tiff"]


def test_a_second_process_is_refused_until_the_first_ends(tmp_path):
    script = (
        "import sys; from irinspect.storage.output_directory import *\nwith open_output_directory(sys.argv[1]): pass"
    )
    command = [sys.executable, "-c", script, tmp_path]
    with open_output_directory(tmp_path):
        assert b"another irinspect command is writing" in subprocess.run(command, capture_output=True).stderr
    subprocess.run(command, check=True)


def test_a_kill_between_the_record_and_the_rename_leaves_the_file_managed(tmp_path):
    write_files(tmp_path, table="first")
    script = """
import os, pathlib, sys
from irinspect.storage.output_directory import open_output_directory
with open_output_directory(sys.argv[1]) as directory:
    pathlib.Path.replace = lambda *_: os._exit(9)
    directory.write_text("table.txt", "never renamed")
"""
    for _ in range(3):
        assert subprocess.run([sys.executable, "-c", script, tmp_path]).returncode == 9
    with (tmp_path / MANIFEST_NAME).open("a") as stream:
        stream.write('["truncated rec')
    write_files(tmp_path, table="second")
    assert OutputDirectory(tmp_path).get_state("table.txt") == "managed"
    assert not list(tmp_path.glob(".irinspect-tmp-*"))


def test_the_manifest_stays_small_when_one_file_is_rewritten(tmp_path):
    with open_output_directory(tmp_path) as directory:
        for number in range(1500):
            directory.write_text("events.csv", str(number))
    assert len((tmp_path / MANIFEST_NAME).read_text().splitlines()) < 1010
    assert OutputDirectory(tmp_path).get_state("events.csv") == "managed"


def test_a_newer_manifest_is_refused(tmp_path):
    (tmp_path / MANIFEST_NAME).write_text('{"format_version": 2}\n')
    with pytest.raises(FileError, match="newer irinspect"):
        write_files(tmp_path, table="x")
