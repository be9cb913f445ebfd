# The packaged personnel model's data.
names: [person, helmet, glove]
sources: [construction_safety.yaml, construction_ppe.yaml]
recipe: personnel
