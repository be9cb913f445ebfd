import pytest

from irinspect.batch.selection import compile_patterns, mark_duplicates
from irinspect.frames.discover import discover_files

NAMES = ("a.JPG", "old/a.jpg", "day 1/old/b.tif", "day 1/c.tif", "older/[1].png")


@pytest.mark.parametrize(
    ("pattern", "expected_indices"),
    [
        ("*.jpg", [0, 1]),
        ("old", [1, 2]),
        ("old/", [1, 2]),
        ("old/*", [1, 2]),
        ("./old", [1]),
        ("day 1\\*.tif", [3]),
        ("day 1/**/*.tif", [2, 3]),
        ("**/*.png", [4]),
        ("a", []),
        ("", []),
    ],
)
def test_a_pattern_matches_files_and_directories_at_any_depth(pattern, expected_indices):
    find_pattern = compile_patterns([pattern])
    assert [index for index, name in enumerate(NAMES) if find_pattern(name)] == expected_indices


def test_only_whole_byte_identical_files_are_duplicates(tmp_path):
    content = bytes(range(256)) * 100
    files = {
        **dict.fromkeys(("z.jpg", "z - Copy.jpg", "backup/z.jpg"), content),
        "other start.jpg": b"x" + content[1:],
        **dict.fromkeys(("empty 1.jpg", "empty 2.jpg"), b""),
    }
    for name, data in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(data)
    duplicates = {file.name: file.duplicate_of for file in mark_duplicates(discover_files([tmp_path]))}
    assert duplicates == dict.fromkeys(files, "") | {"z - Copy.jpg": "z.jpg", "backup/z.jpg": "z.jpg"}
