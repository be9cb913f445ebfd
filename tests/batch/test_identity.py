import hashlib
import zlib

from irinspect.batch.identity import FileIdentity, IdentityIndex, compute_identity
from irinspect.frames.discover import InputFile


def compute_expected_identity(content):
    return FileIdentity(hashlib.sha256(content).hexdigest(), f"{zlib.crc32(content):08x}")


def test_the_identity_of_a_file_is_its_sha256(tmp_path):
    (path := tmp_path / "a").write_bytes(content := bytes(range(256)) * 9000)
    assert compute_identity(InputFile(path, "a")) == compute_expected_identity(content)
    assert compute_identity(InputFile(tmp_path, "directory")) is compute_identity(InputFile(path / "b", "b")) is None


def test_each_frame_of_a_sequence_has_its_own_identity(tmp_path):
    (sequence := tmp_path / "a.seq").write_bytes(b"FFF\0one" + b"FFF\0two")
    assert compute_identity(InputFile(sequence, "a.seq#2", span=(7, 14))) == compute_expected_identity(b"FFF\0two")
    (stack := tmp_path / "a.tif").write_bytes(b"II*\0 and pages")
    first, second = (compute_identity(InputFile(stack, "a.tif", span=(index, index + 1))) for index in (0, 1))
    assert not first.matches(second)


def test_crc32_decides_only_where_a_sha256_is_missing():
    index = IdentityIndex(
        [(FileIdentity("a", "1"), "a"), (FileIdentity("b", "1"), "b"), (FileIdentity(None, "2"), "c")]
    )
    assert index.find_values(FileIdentity("b", "1")) == ["b"]
    assert index.find_values(FileIdentity(None, "1")) == ["a", "b"]
    assert index.find_values(FileIdentity("d", "2")) == ["c"]
    assert index.find_values(FileIdentity("d", "1")) == []
