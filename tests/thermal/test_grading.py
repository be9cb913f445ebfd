import pytest

from irinspect import InputError
from irinspect.thermal.grading import PACKS_DIRECTORY, RulePack

VERSION_1_PACK = """\
format_version: 1
name: Utility rules
source: Our maintenance manual.
grades:
  low: {title: Low, action: Record}
  high: {title: High, action: Repair}
against_reference: [{from_k: 2, grade: low}, {over_k: 12, grade: high}]
against_ambient: [{over_k: 30, grade: high}]
parts:
  clamp:
    title: a clamp
    "on": [breaker]
    limits: [{grade: low, from_percent: 35, from_rise_k: 15}, {grade: high, from_c: 70, over_c: 75}]
bodies_k: {arrester: 0.5}
load_exponent: 1.6
"""


def test_every_key_of_a_version_1_pack_is_read(tmp_path):
    (path := tmp_path / "pack.yaml").write_text(VERSION_1_PACK)
    pack = RulePack.read(path)
    assert pack.rules == [
        ("low", None, (("delta_k", 2, True),)),
        ("high", None, (("delta_k", 12, False),)),
        ("high", None, (("above_ambient_k", 30, False),)),
        ("low", "clamp", (("relative_percent", 35, True), ("above_ambient_k", 15, True))),
        ("high", "clamp", (("max_c", 70, True), ("max_c", 75, False))),
    ]
    assert (pack.name, pack.source) == ("Utility rules", "Our maintenance manual.")
    assert (pack.bodies_k, pack.load_exponent, pack.parts["clamp"].on) == ({"arrester": 0.5}, 1.6, ("breaker",))
    assert (pack.grade_names, pack.get_grade("high").action) == (
        ["ungraded", "check", "low", "urgent_verify", "high"],
        "Repair",
    )
    assert RulePack.model_validate(pack.model_dump(mode="json")) == pack


@pytest.mark.parametrize(
    ("original", "replacement", "expected_message"),
    [
        ("grade: major", "grade: grave", "`grave` is not one of"),
        ("over_k: 3", "over_k: 30", "against_reference must list its bands from the lowest"),
        ("version: 2", "version: 3\nfuture_key: 3", "newer irinspect .format version 3"),
        ("version: 2", "version: one", "format_version"),
        ("format_version: 2", "", "format_version"),
    ],
    ids=["grade", "order", "version 3", "text", "absent"],
)
def test_an_invalid_pack_is_refused(tmp_path, original, replacement, expected_message):
    text = (PACKS_DIRECTORY / "neta.yaml").read_text(encoding="utf-8")
    (path := tmp_path / "pack.yaml").write_text(text.replace(original, replacement), encoding="utf-8")
    with pytest.raises(InputError, match=expected_message):
        RulePack.read(path)
