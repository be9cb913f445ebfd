# DINOv2-small under a feature pyramid and an anchor-free head, cross-validated, on a budget for a GPU.
format_version: 1
name: equipment-teacher
architecture: {name: dinov2}
names: [arrester, breaker, transformer, insulator]
auxiliary_names: [hot_spot]
nms_iou: 0.55
simulated_count: 16000
weather_copies: 3
stages:
  # No real thermogram, so all folds share it.
  pretrain:
    source_weights: {simulated: 62, substation_photos: 20, line_photos: 11, no_equipment: 7}
    optimisation: {image_count: 300000, learning_rate: 0.001, backbone_learning_rate: 0.0001}
  finetune:
    cross_validate: true
    source_weights: {substation: 23, palette: 7, weather: 5, other_cameras: 10, simulated: 34, substation_photos: 11, line_photos: 6, no_equipment: 4}
    optimisation: {image_count: 55000, learning_rate: 0.0006, backbone_learning_rate: 0.00008}
