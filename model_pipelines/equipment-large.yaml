# DINOv2-small under a feature pyramid and an anchor-free head, on a budget for a CPU, with `equipment` beside it.
format_version: 1
name: equipment-large
architecture: {name: dinov2, drop_path_rate: 0}
partner: equipment
names: [arrester, breaker, transformer, insulator]
auxiliary_names: [hot_spot]
nms_iou: 0.55
holdout: true
simulated_count: 3000
weather_copies: 1
stages:
  warm_up:
    source_weights: {substation: 30, palette: 8, weather: 3, other_cameras: 10, simulated: 28, substation_photos: 12, line_photos: 6, no_equipment: 3}
    geometry:
      batch_shapes: [[192, 256], [192, 256], [192, 256], [256, 192], [224, 224], [160, 224]]
      zoom_range: [0.4, 1.5]
      mosaic_probability: 0.12
      close_up_probability: 0.15
    optimisation: {image_count: 6832, batch_size: 8, learning_rate: 0.0008, backbone_learning_rate: 0.00005, final_rate_fraction: 1, freeze_early_layers: true}
  # Some batches show whole frames, for the large transformers.
  decay:
    source_weights: {substation: 34, palette: 8, weather: 3, other_cameras: 12, simulated: 25, substation_photos: 10, line_photos: 5, no_equipment: 3}
    geometry:
      batch_shapes: [[192, 256], [192, 256], [192, 256], [192, 256], [256, 192], [224, 224], [224, 288], [288, 384]]
      zoom_range: [0.4, 1.4]
      mosaic_probability: 0.08
      close_up_probability: 0.15
      focus_weights: [3, 1.7, 2.5, 1, 1.5]
    optimisation: {image_count: 6400, batch_size: 8, learning_rate: 0.0008, backbone_learning_rate: 0.00008, final_rate_fraction: 0.05, freeze_early_layers: true}
