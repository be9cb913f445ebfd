# Thermograms of Peruvian substations and lines (Pérez-Aguilar et al., 2024), with model-labelled boxes.
path: $IRINSPECT_DATA/substation-thermal
train: train/celsius
test: test/celsius
labels: {train: train/equipment, test: test/equipment}
names: [arrester, breaker, transformer, insulator]
aliases: {instrument_transformer: transformer, power_transformer: transformer, bushing: insulator}
groups: {table: train/frames.csv, image: id, group: visit}
# No packaged model trains on these visits, with or without their labels.
val_groups: [20190916-1536, 20190916-1945-line, 20190927-1516-line, 20191028-1151, 20191122-0836]
