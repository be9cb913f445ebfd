# As substation_mixed.yaml, with fewer repeats of the real frames, which a long training overfits.
names: [arrester, breaker, transformer, insulator]
sources:
  $IRINSPECT_SIMULATED/data.yaml: 1
  no_equipment.yaml: 2
  substation.yaml: 3
  substation_pictures.yaml: 1
