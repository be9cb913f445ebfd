# Thermograms of other utilities and cameras, with model-labelled boxes. The packaged equipment models train on all of them.
path: $IRINSPECT_DATA/other-cameras
train: frames
labels: equipment
names: [arrester, breaker, transformer, insulator]
aliases: {instrument_transformer: transformer, power_transformer: transformer, bushing: insulator}
groups: {table: frames.csv, image: id, group: source}
