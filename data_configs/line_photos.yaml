# Visible-light drone photos of insulator strings (CPLID; Tao et al., 2018), in grey.
path: $IRINSPECT_DATA/line-photos
train: images/train
names: [arrester, breaker, transformer, insulator]
label_names: [insulator]
