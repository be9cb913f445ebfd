# Every labelled thermogram that the packaged equipment models train on, in `train` and `val` alike.
names: [arrester, breaker, transformer, insulator]
sources: [substation.yaml, substation_pictures.yaml, other_cameras.yaml]
