import pytest

from irinspect import InputError
from irinspect.storage.spreadsheets import decode_text


@pytest.mark.parametrize("declared_encoding", [None, "GBK", "cp1252"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_unicode_is_decoded_whatever_encoding_is_named(encoding, declared_encoding):
    assert decode_text("朝阳,5 °C".encode(encoding), declared_encoding) == "朝阳,5 °C"


def test_ascii_with_a_cp1252_degree_sign_needs_no_encoding():
    assert decode_text("ambient (°F)\n41°".encode("cp1252")) == "ambient (°F)\n41°"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("朝阳变电站", "gbk"),
        ("鞍", "gbk"),
        ("서울", "cp949"),
        ("Süd 5 °C", "cp1252"),
        ("Север", "cp1251"),
        ("東", "sjis"),
    ],
)
def test_other_text_needs_its_encoding(text, encoding):
    with pytest.raises(InputError, match=r"UTF-8 .* --encoding"):
        decode_text(text.encode(encoding))
    assert decode_text(text.encode(encoding), encoding) == text


@pytest.mark.parametrize(
    ("encoding", "expected"), [("gbk", "UTF-8 or gbk"), ("klingon", "got 'klingon'"), ("zip", "got 'zip'")]
)
def test_a_wrong_encoding_is_named(encoding, expected):
    with pytest.raises(InputError, match=expected):
        decode_text("café".encode("cp1252"), encoding)
