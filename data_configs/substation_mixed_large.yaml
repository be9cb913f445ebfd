# As substation_mixed.yaml, with twice the simulated frames: IRINSPECT_SIMULATED holds two of `dataset simulate`'s directories.
names: [arrester, breaker, transformer, insulator]
sources:
  $IRINSPECT_SIMULATED/simulated0/data.yaml: 1
  $IRINSPECT_SIMULATED/simulated1/data.yaml: 1
  substation.yaml: 10
  substation_pictures.yaml: 4
