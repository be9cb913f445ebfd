"""Decoding and splitting of delimited text, as spreadsheets and camera software export it."""

import codecs
import csv
import logging
import re
from collections.abc import Iterable, Iterator

from irinspect.runtime.errors import InputError

DELIMITERS = "\t;|,"
_UNICODE_ENCODINGS = ("utf-8", "utf-16le", "utf-16be", "utf-32le", "utf-32be")
# Any bytes decode as cp1252, so only single degree signs in ASCII text show that a file is in that encoding.
_NOT_ASCII_WITH_DEGREES = re.compile(r"[^\0-\x7f°]|°°")
logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # its warning names no file


def parse_encoding(encoding: str | None) -> str | None:
    """Return Python's name for the text encoding `encoding`, or None for None.

    Raises:
        InputError: No text encoding has that name.
    """
    if encoding is None:
        return None
    try:
        "a".encode(encoding)
    except LookupError, ValueError:
        raise InputError(f"encoding must name a text encoding, such as cp1252 or gbk, got {encoding!r}.") from None
    return codecs.lookup(encoding).name


def decode_text(data: bytes, encoding: str | None = None, encoding_option: str | None = "--encoding") -> str:
    """Decode a text file.

    Args:
        data: The content: UTF-8, Unicode with a byte order mark, or text in `encoding`.
        encoding: The encoding of files that are not Unicode. By default, ASCII with the degree sign of cp1252.
        encoding_option: The option that sets `encoding`, for the error message; None if the caller has none.

    Raises:
        InputError: `data` is in none of those encodings.
    """
    return decode_with_encoding(data, encoding, encoding_option)[0]


def decode_with_encoding(
    data: bytes, encoding: str | None = None, encoding_option: str | None = "--encoding"
) -> tuple[str, str]:
    """Return the result of `decode_text`, and the name of the encoding that it used."""
    from bs4 import UnicodeDammit

    encoding = parse_encoding(encoding)
    decoded = UnicodeDammit(data, user_encodings=["utf-8", encoding or "cp1252"])
    text = decoded.unicode_markup or ""
    is_expected_encoding = decoded.original_encoding in (*_UNICODE_ENCODINGS, encoding)
    is_valid = is_expected_encoding or not (encoding or _NOT_ASCII_WITH_DEGREES.search(text))
    if text and (decoded.contains_replacement_characters or not is_valid):
        alternative = f", or name its encoding with {encoding_option}, such as cp1252, gbk or cp949"
        raise InputError(
            f"is not text in the encoding UTF-8 or {encoding or 'UTF-16'}; "
            f"save it as UTF-8{alternative if encoding_option else ''}."
        )
    return text, decoded.original_encoding or "utf-8"


def split_rows(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    """Yield the cells of each CSV record in `lines`. A space as `delimiter` stands for any run of whitespace."""
    if delimiter == " ":
        yield from map(str.split, lines)
        return
    try:
        yield from csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    except csv.Error as error:
        raise InputError(f"is not a CSV table: {error}.") from None
