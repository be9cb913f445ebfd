import pytest

from irinspect import InputError
from irinspect.reporting.pages import write_page
from irinspect.storage.output_directory import open_output_directory

TEMPLATE = "reporting/templates/base.html"


def test_a_page_is_replaced_only_while_it_is_unedited(tmp_path):
    with open_output_directory(tmp_path) as output_directory:
        write_page(output_directory, "report.html", TEMPLATE)
        write_page(output_directory, "report.html", TEMPLATE)
        assert "default-src 'none'" in (tmp_path / "report.html").read_text(encoding="utf-8")
        (tmp_path / "report.html").write_text("edited")
        with pytest.raises(InputError, match="was changed after irinspect wrote it"):
            write_page(output_directory, "report.html", TEMPLATE)
    assert (tmp_path / "report.html").read_text() == "edited"
