import io
import zipfile

import pytest
from factories import encode_image, encode_workbook, format_matrix, make_ramp

from irinspect.frames.non_inputs import describe_by_content, describe_by_suffix

MATRIX = format_matrix(make_ramp())


def encode_archive(name):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr(name, b"x")
    return buffer.getvalue()


NON_INPUTS = {
    "notes.txt": b"Bay 3 was locked. Call 555 0100 at 14:30.",
    "notes cp1252.txt": "Légère pluie, 12 °C".encode("cp1252"),
    "notes utf-16.txt": "T1 checked".encode("utf-16"),
    "New Text Document.txt": b"",
    "date.txt": b"2026-05-01 14:30\nnorth yard",
    "loads.csv": b"time,Ia,Ib,Ic\n" + b"10:00,300,310,305\n" * 50,
    "orders.xlsx": encode_workbook(["order", "asset"], [4711, "T1"]),
    "DJI_0001_PPKRAW.bin": bytes(range(256)),
    "DJI_Timestamp.MRK": b"1\t2\t3\t4\t5\n" * 9,
    "DJI_0001.SRT": b"1\n00:00:00,000 --> 00:00:00,033\n",
    "DJI_0002.MP4": b"\0\0\0\x18ftypmp42",
    "manuals.zip": encode_archive("manual.pdf"),
}
DAMAGED_INPUTS = {
    "erased.jpg": bytes(4000),
    "erased.csv": bytes(4000),
    "erased.txt": bytes(4000),
    "empty.csv": b"",
    "two rows.csv": MATRIX[:400].encode(),
    "decimal commas.txt": ("Título\n" + format_matrix(make_ramp(2), "\t", ",")).encode("utf-16"),
    "gbk.csv": ("温度 摄氏\n" + MATRIX).encode("gbk"),
    "ragged.dat": b"20,21,22,23\n20,21\n",
    "two rows.xlsx": encode_workbook(*make_ramp(2).tolist()),
    "cut.xlsx": encode_workbook([1])[:300],
    "no suffix": encode_image(make_ramp().astype("uint8"))[:200],
    "old.is2": b"\1\2\3",
    "infratec.irb": b"\xffIRB\0",
    "renamed.dat": b"\xffIRB\0",
    "card.zip": encode_archive("DCIM/IR_1.JPG"),
}


@pytest.mark.parametrize("name", NON_INPUTS | DAMAGED_INPUTS)
def test_only_a_file_that_cannot_be_a_thermogram_is_no_input(tmp_path, name):
    (path := tmp_path / name).write_bytes((NON_INPUTS | DAMAGED_INPUTS)[name])
    assert bool(describe_by_suffix(path) or describe_by_content(path)) == (name in NON_INPUTS)
