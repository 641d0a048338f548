description: XLM-R with its top layers fine-tuned, zero-shot. Dev chooses the checkpoints and members.

# Most of the time goes to the frozen layers, once for each backbone. Seeds are then cheap.
parameters:
  head: span
  input_form: plain
  locality_features: true
  feature_entity: false
  class_weights: true
  precision: mixed
  evaluations_per_epoch: 1

variants:
  base_two_layers:
    backbone: FacebookAI/xlm-roberta-base
    keep_layers: 11
    train_layers: 2
    learning_rate: [1e-4, 2e-4]
    epochs: 1
  base_one_layer:
    backbone: FacebookAI/xlm-roberta-base
    keep_layers: 10
    train_layers: 1
    learning_rate: 2e-4
    batch_size: 32
    epochs: 2
  large_frozen:
    backbone: FacebookAI/xlm-roberta-large
    keep_layers: 17
    train_layers: 0
    learning_rate: 1e-3
    batch_size: 32
    epochs: 4

search:
  sampler: grid
  seeds: [0, 1, 2]
  pruning: false

resources:
  concurrency: 1  # as the published figures were made, and repeatable

ensemble:  # by language: the base model is better on English, and the large one on Portuguese
  method: top5
