# The personnel paper's six classes, for a utility's own photos in the Pascal VOC layout:
# JPEGImages/*.jpg and Annotations/*.xml under the directory that PERSONNEL_PHOTOS names.
path: $PERSONNEL_PHOTOS
train: JPEGImages
names: [badge, glove, helmet, operatingbar, person, powerchecker]
val_share: 0.1
recipe: personnel_paper
