"""HTML pages that open from disk and make no network request."""

from typing import Any

import jinja2

from irinspect.storage.output_directory import OutputDirectory

_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.PackageLoader("irinspect", "."),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_ENVIRONMENT.policies["json.dumps_kwargs"] = {"separators": (",", ":")}


def write_page(output_directory: OutputDirectory, name: str, template: str, /, **values: Any) -> None:
    """Render a template to a file, as a stream, so that a large page is never held in memory.

    Args:
        output_directory: The directory to write in.
        name: The file's name in `output_directory`, such as `report.html`.
        template: The template's path relative to the `irinspect` package.
        **values: The template's variables.

    Raises:
        FileError: The file exists, and is the user's or was edited.
    """
    with (
        output_directory.write_file(name) as temporary_path,
        temporary_path.open("w", encoding="utf-8", errors="backslashreplace") as stream,
    ):
        stream.writelines(_ENVIRONMENT.get_template(template).generate(**values))
