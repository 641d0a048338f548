description: The best zero-shot system that we found for two cores and an hour at most.

data:  # folds of the training expressions choose everything, and dev is only scored
  folds: 5
  hold_out_dev: true

# The encoder is frozen, so it runs once. Each head then trains in seconds.
parameters:
  backbone: FacebookAI/xlm-roberta-base
  keep_layers: [8, 9, 10]
  input_form: plain
  locality_features: true
  feature_entity: false
  relatedness: true
  class_weights: true

variants:
  ridge:
    head: ridge
    ridge_penalty: 16000
    ridge_feature_penalty: 300
  span:
    head: span
    train_layers: 0
    learning_rate: 1e-3
    batch_size: 32
    epochs: 4
    evaluations_per_epoch: 1

search:
  sampler: grid
  pruning: false  # a pruned configuration can't be a member

resources:
  concurrency: 1  # as the published figures were made, and repeatable

ensemble:  # all six configurations, with nothing chosen or fitted
  method: mean
  top_members: 6
