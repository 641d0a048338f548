description: Our recommendation for one card overnight, zero-shot. Not yet measured on a GPU.

data:  # folds of the training expressions choose everything, and dev is only scored
  folds: 3
  hold_out_dev: true

# Narrow on purpose: each configuration trains once for each fold.
parameters:
  backbone: [FacebookAI/xlm-roberta-large, microsoft/infoxlm-large, google/rembert]
  head: span
  pooling: span+expression
  markers: true
  input_form: [expression, both]
  locality_features: true
  feature_entity: false
  relatedness: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
  learning_rate: [1e-5, 2e-5]
  layer_decay: 0.95
  warmup: 0.1
  average_decay: 0.995
  rdrop: [0, 1]
  epochs: 5
  evaluations_per_epoch: 2

search:
  sampler: grid
  first_rung_epochs: 3
  finalists: 3
  finalist_seeds: [1001]

resources:
  resume_seconds: 900  # a large model's state is several gigabytes
  checkpoint_budget: 40GB

ensemble:
  method: mean
  top_members: 4  # each is three models, one for each fold
