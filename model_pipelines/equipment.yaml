# The paper's network (YOLOv5n with CSP_Faster, SKNet and SIoU), distilled from equipment-teacher.
format_version: 1
name: equipment
architecture: {name: yolov5, activation: relu, aligned: true}
names: [arrester, breaker, transformer, insulator]
anchors: [[11, 22], [26, 15], [19, 42], [32, 80], [60, 42], [58, 130], [130, 80], [110, 210], [260, 180]]
nms_iou: 0.5
teacher: equipment-teacher.yaml
simulated_count: 16000
weather_copies: 3
stages:
  # No real thermogram, so all folds share it.
  pretrain:
    source_weights: {simulated: 62, substation_photos: 20, line_photos: 11, no_equipment: 7}
    optimisation: {image_count: 700000, batch_size: 128, learning_rate: 0.005, distillation_weight: 3}
  finetune:
    cross_validate: true
    source_weights: {substation: 21, palette: 6, weather: 8, other_cameras: 10, simulated: 34, substation_photos: 11, line_photos: 6, no_equipment: 4}
    optimisation: {image_count: 150000, batch_size: 128, learning_rate: 0.002, distillation_weight: 3}
