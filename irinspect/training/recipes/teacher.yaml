# A slower, ImageNet-pretrained backbone under the equipment model's neck and head, to be distilled.
architecture: {backbone: mobilenetv3}
epochs: 60
learning_rate: 0.001
quantise: false
