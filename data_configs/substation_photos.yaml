# Visible-light photos of a high-voltage yard (xiongsiheng, 2024), in grey. Many show the same units: for training only.
path: $IRINSPECT_DATA/substation-photos
train: frames
labels: equipment
names: [arrester, breaker, transformer, insulator]
aliases: {instrument_transformer: transformer, bushing: insulator}
