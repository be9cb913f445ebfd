import json
import sqlite3
from contextlib import closing

from irinspect.thermal.conditions import Conditions
from irinspect.thermal.grading import RulePack
from irinspect.thermal.migration import migrate_finding


def test_migrated_findings_format_as_the_released_rows(data):
    database_path = data.parent / "cases/released-bb854d0/survey/run.sqlite"
    with closing(sqlite3.connect(f"{database_path.as_uri()}?immutable=1", uri=True)) as connection:
        (settings,) = connection.execute("SELECT value FROM run WHERE key = 'settings'").fetchone()
        results = [json.loads(result) for (result,) in connection.execute("SELECT result FROM frames")]
    pack = RulePack.model_validate(json.loads(settings)["pack"])
    rows = [(row, result["facts"]["conditions"]) for result in results for row in result["findings"]]
    assert rows
    for row, conditions in rows:
        finding = migrate_finding(row, pack, Conditions.model_validate(conditions))
        assert finding.to_row() == row | {"component": "other", "probable_causes": "", "repair": ""}
