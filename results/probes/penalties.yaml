description: Linear probes of XLM-R base, judged by folds of the training expressions.

data:
  folds: 5
  hold_out_dev: true

parameters:
  backbone: FacebookAI/xlm-roberta-base
  keep_layers: [8, 9]
  head: ridge
  input_form: plain
  locality_features: true
  feature_entity: false
  class_weights: true
  relatedness: [false, true]
  ridge_penalty: [4000, 16000, 64000]
  ridge_feature_penalty: 300

search:
  sampler: grid
  pruning: false

resources:
  concurrency: 1

ensemble:
  method: mean
