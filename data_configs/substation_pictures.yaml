# The frames of substation.yaml as the camera's iron-palette images, with no temperatures.
path: $IRINSPECT_DATA/substation-thermal
train: train/palette
test: test/palette
labels: {train: train/equipment, test: test/equipment}
names: [arrester, breaker, transformer, insulator]
aliases: {instrument_transformer: transformer, power_transformer: transformer, bushing: insulator}
groups: {table: train/frames.csv, image: id, group: visit}
val_groups: [20190916-1536, 20190916-1945-line, 20190927-1516-line, 20191028-1151, 20191122-0836]
