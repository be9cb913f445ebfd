# Roboflow 100 "construction-safety-gsnvb", CC BY 4.0. Its gloves are unlabelled, so `glove` is not among the names.
path: $IRINSPECT_DATA/personnel/construction-safety
train: images/train
test: images/test
names: [person, helmet]
label_names: [helmet, no-helmet, no-vest, person, vest]
groups: {table: ../scenes.csv, image: id, group: scene}
val_share: 0.1
