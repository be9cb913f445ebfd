# Real frames among simulated ones. IRINSPECT_SIMULATED names the directory that `irinspect dataset simulate` wrote.
names: [arrester, breaker, transformer, insulator]
sources:
  $IRINSPECT_SIMULATED/data.yaml: 1
  substation.yaml: 6
  substation_pictures.yaml: 3
