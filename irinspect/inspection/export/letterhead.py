"""The user's presentation settings for the reports of one run."""

import io
from dataclasses import dataclass, field, replace
from pathlib import Path

from PIL import Image
from sqlalchemy import Connection, select

from irinspect.batch.records import replace_surrogates
from irinspect.frames import plain_image
from irinspect.frames.read import MAX_FILE_BYTES
from irinspect.inspection.export.profile import Profile, load_profile
from irinspect.inspection.schema import letterhead_table
from irinspect.runtime.errors import FileError, InputError
from irinspect.storage.bounded_reads import read_bounded_bytes
from irinspect.thermal.units import DisplayUnit

_MAX_LOGO_SIZE_PX = (900, 900)


@dataclass(frozen=True)
class Letterhead:
    """The presentation settings of a run.

    Attributes:
        company: The company's name.
        logo: Its logo as PNG bytes; empty for none.
        fahrenheit: Whether temperatures are shown in °F.
        is_draft: Whether the reports were only written unattended, by `inspect`.
        profile: The remembered details that the run uses. A copy, so that a later change does not alter its reports.
    """

    company: str = ""
    logo: bytes = b""
    fahrenheit: bool = False
    is_draft: bool = False
    profile: Profile = field(default_factory=Profile)

    @property
    def unit(self) -> DisplayUnit:
        """The unit in which temperatures are shown."""
        return "F" if self.fahrenheit else "C"


def load_letterhead(connection: Connection) -> Letterhead | None:
    """Return the stored letterhead; None until the run's PDF has been requested."""
    if (row := connection.execute(select(letterhead_table)).first()) is None:
        return None
    return Letterhead(row.company, row.logo, row.fahrenheit, row.is_draft, Profile.model_validate(row.profile))


def save_letterhead(connection: Connection, letterhead: Letterhead) -> None:
    """Replace the stored letterhead with `letterhead`. The caller commits."""
    profile = letterhead.profile.model_dump(exclude={"company", "logo"})
    connection.execute(letterhead_table.delete())
    connection.execute(
        letterhead_table.insert(),
        vars(letterhead) | {"company": replace_surrogates(letterhead.company), "profile": profile},
    )


def request_exports(connection: Connection) -> None:
    """Make `write_reports` write the PDF and the workbook too, marked as not yet reviewed. The caller commits."""
    if load_letterhead(connection) is None:
        save_letterhead(connection, Letterhead(is_draft=True))


def resolve_letterhead(connection: Connection) -> Letterhead:
    """Return the letterhead to print: the stored one or, for a draft, one with the user's remembered details."""
    letterhead = load_letterhead(connection) or Letterhead(is_draft=True)
    if not letterhead.is_draft:
        return letterhead
    profile = load_profile()
    return replace(letterhead, company=profile.company, logo=profile.logo, profile=profile)


def read_logo(path: Path) -> bytes:
    """Return the result of `encode_logo` for the file at `path`, or raise `FileError`."""
    return encode_logo(read_bounded_bytes(path, MAX_FILE_BYTES), path)


def encode_logo(content: bytes, source: Path | str) -> bytes:
    """Return the image `content` as PNG bytes, reduced to at most 900x900 pixels.

    Raises:
        FileError: `content` is not an image. The message names `source`.
    """
    png_stream = io.BytesIO()
    try:
        plain_image.decode_frame(content)  # it checks the declared size before decoding
        with Image.open(io.BytesIO(content)) as image:
            image.thumbnail(_MAX_LOGO_SIZE_PX)
            image.convert("RGBA").save(png_stream, "PNG")
    except InputError, OSError, StopIteration, ValueError, SyntaxError:
        raise FileError(source, "is not a readable image; give the logo (--logo) as PNG or JPEG.") from None
    return png_stream.getvalue()
