# Ultralytics Construction-PPE, AGPL-3.0. Its gloves are work gloves, not insulating ones.
path: $IRINSPECT_DATA/personnel/construction-ppe
train: images/train
test: images/test
names: [person, helmet, glove]
label_names: [helmet, glove, vest, boots, goggles, none, person, no_helmet, no_goggle, no_gloves, no_boots]
groups: {table: ../scenes.csv, image: id, group: scene}
val_share: 0.1
