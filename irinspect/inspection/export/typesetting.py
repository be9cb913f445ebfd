"""Typesetting of the PDF with typst. Users' text reaches it as JSON data, never as markup."""

import json
import logging
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from irinspect.reporting.font_coverage import load_fonts, select_fonts

log = logging.getLogger("irinspect")
_TEMPLATE_PATH = Path(__file__).with_name("survey.typ")
_MAX_REPORTED_TEXT_COUNT = 5
_MAX_REPORTED_TEXT_LENGTH = 80


def typeset_pdf(document: dict[str, Any], build_directory: Path) -> bytes:
    """Typeset `survey.typ`. If no font has a character of the text, warn in the log and on the first page.

    Args:
        document: The template's data, as JSON values.
        build_directory: A temporary directory, which holds the images that `document` names.

    Returns:
        The PDF.
    """
    import typst

    fonts, texts = load_fonts(build_directory), list(dict.fromkeys(_iterate_strings(document)))
    families, missing_characters = select_fonts(fonts, "".join(texts))
    warnings = document["warnings"]
    if missing_characters:
        affected_texts = sorted((text for text in texts if not missing_characters.isdisjoint(text)), key=len)
        log.warning(
            "The PDF shows empty boxes in %s: no installed font has U+%04X. Install a font for that script, such as "
            "a Noto font, and run `irinspect report` again.",
            _format_examples(affected_texts),
            ord(min(missing_characters)),
        )
        warnings = [*warnings, "Some letters have no font and are shown as empty boxes. The workbook has the text."]
    content = json.dumps(document | {"font_families": families, "warnings": warnings}, ensure_ascii=False)
    (build_directory / "data.json").write_text(content, "utf-8", "replace")
    return typst.compile(str(shutil.copy(_TEMPLATE_PATH, build_directory)), font_paths=fonts)


def _iterate_strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _iterate_strings(item)


def _format_examples(texts: list[str]) -> str:
    examples = ", ".join(f"`{text[:_MAX_REPORTED_TEXT_LENGTH]}`" for text in texts[:_MAX_REPORTED_TEXT_COUNT])
    omitted_count = len(texts) - _MAX_REPORTED_TEXT_COUNT
    return f"{examples} and {omitted_count} more texts" if omitted_count > 0 else examples
