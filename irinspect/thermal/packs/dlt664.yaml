# A rule pack. Copy it, edit the copy, and pass it as --standard FILE.
format_version: 2
name: DL/T 664-2016
source: Taken from secondary sources, not from the standard's own text. The 2025 edition is unchecked.

# In ascending severity.
# due_days, the time allowed for a work order, is general practice and not from the standard.
grades:
  general: {title: General defect, action: "Priority 3: repair at a planned outage; record it and watch it until then", due_days: 180}
  serious: {title: Serious defect, action: "Priority 2: repair soon; monitor or reduce the load until then", due_days: 7}
  critical: {title: Critical defect, action: "Priority 1: reduce the load or repair immediately", due_days: 0}

# A limit applies if all its keys are met. from_percent is (spot - reference) / (spot - air); from_rise_k is spot - air.
parts:
  joint:
    title: an equipment joint, clamp or conductor
    limits:
      - {grade: general, from_percent: 35, from_rise_k: 15}
      - {grade: serious, from_percent: 80, from_rise_k: 15}
      - {grade: serious, from_c: 80}
      - {grade: critical, from_percent: 95, over_c: 80}
      - {grade: critical, over_c: 110}
  metal_joint:
    title: a metal-to-metal joint or disconnector
    limits:
      - {grade: general, from_percent: 35, from_rise_k: 15}
      - {grade: serious, from_percent: 80, from_rise_k: 15}
      - {grade: serious, from_c: 90}
      - {grade: critical, from_percent: 95, over_c: 90}
      - {grade: critical, over_c: 130}
  contact:
    title: a breaker contact, a joint inside a current transformer or a bushing head
    "on": [breaker, transformer]
    limits:
      - {grade: general, from_percent: 35, from_rise_k: 15}
      - {grade: serious, from_percent: 80, from_rise_k: 15}
      - {grade: serious, from_c: 55}
      - {grade: critical, from_percent: 95, over_c: 55}
      - {grade: critical, over_c: 80}

# Unconfirmed differences between voltage-heated bodies, in kelvin.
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
