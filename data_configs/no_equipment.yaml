# Photos of workers, as images in which there is no power equipment. None of their own labels is one of these classes.
path: $IRINSPECT_DATA/personnel/construction-ppe
train: images/train
names: [arrester, breaker, transformer, insulator]
label_names: [helmet, glove, vest, boots, goggles, none, person, no_helmet, no_goggle, no_gloves, no_boots]
