description: Higher layers of frozen XLM-R base, judged by folds of the training expressions.

data:
  folds: 5
  hold_out_dev: true

parameters:
  backbone: FacebookAI/xlm-roberta-base
  keep_layers: [10, 11]
  input_form: plain
  locality_features: true
  feature_entity: false
  class_weights: true
  relatedness: true

variants:
  ridge:
    head: ridge
    ridge_penalty: [16000, 32000]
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
  pruning: false

resources:
  concurrency: 1

ensemble:
  method: mean
