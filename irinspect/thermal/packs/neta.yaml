# A rule pack. Copy it, edit the copy, and pass it as --standard FILE.
format_version: 2
name: NETA Table 100.18
source: Taken from secondary sources, not from the standard's own text.

# In ascending severity. NETA's own words do not sound so, and stand in brackets where they differ.
# due_days, the time allowed for a work order, is general practice and not from the standard.
grades:
  possible: {title: Possible deficiency, action: "Priority 4: investigate", due_days: 365}
  probable: {title: Probable deficiency, action: "Priority 3: plan a repair (NETA: repair as time permits)", due_days: 90}
  monitor: {title: Significant deficiency, action: "Priority 2: repair soon (NETA: monitor until corrected)", due_days: 30}
  major: {title: Major discrepancy, action: "Priority 1: repair immediately", due_days: 0}

# Differences in kelvin. The printed bands leave gaps (1-3, 4-15), so each starts just above the previous one's end.
against_reference:
  - {from_k: 1, grade: possible}
  - {over_k: 3, grade: probable}
  - {over_k: 15, grade: major}
against_ambient:
  - {from_k: 1, grade: possible}
  - {over_k: 10, grade: probable}
  - {over_k: 20, grade: monitor}
  - {over_k: 40, grade: major}

# Not from NETA: unconfirmed differences between voltage-heated bodies, in kelvin.
# They give the grade `check`, or `urgent_verify` for a body that is at least 3 K warmer.
bodies_k: {arrester: 1, insulator: 1, transformer: 2, breaker: 2}
load_exponent: 2

# Not from the standard: general practice. The reports show this text with each finding on such a component.
advice:
  terminal:
    probable_causes: A loose, corroded or badly crimped connection, or worn contacts.
    repair: Isolate it, clean the contact faces and tighten to the specified torque. Measure it again under load.
  body:
    probable_causes: Moisture, aged or damaged insulation, surface pollution, or a bad joint inside.
    repair: Compare it with the other phases at night. Test its leakage current and insulation, and replace it if it fails.
  other:
    probable_causes: A bad joint or contact, broken strands, an overload, or induced current in steel.
    repair: Identify the part. Isolate it, then clean and tighten or replace it. Measure it again under load.
