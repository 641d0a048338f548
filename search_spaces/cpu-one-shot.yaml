description: The best one-shot system that we found for two cores and an hour at most.

data:
  setting: one_shot

# Most of the time goes to the frozen layers, once for each backbone. Seeds are then cheap.
parameters:
  head: exemplar
  input_form: plain
  locality_features: true
  feature_entity: false
  precision: mixed
  batch_size: 32
  evaluations_per_epoch: 1

variants:
  large_frozen:
    backbone: FacebookAI/xlm-roberta-large
    keep_layers: 17
    train_layers: 0
    learning_rate: 1e-3
    dropout: [0.2, 0.3, 0.4]
    one_shot_weight: 10
    epochs: 3
  base_one_layer:
    backbone: FacebookAI/xlm-roberta-base
    keep_layers: 10
    train_layers: 1
    learning_rate: 5e-4
    one_shot_weight: 10
    epochs: 2

search:
  sampler: grid
  seeds: [0, 1, 2]
  pruning: false

resources:
  concurrency: 1  # as the published figures were made, and repeatable

ensemble:  # every trial: 50 expressions in dev are too few to choose among backbones
  method: mean
  top_members: 12
