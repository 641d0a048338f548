description: Learning rates at which some seeds of a small model collapse and others don't.

parameters:
  backbone: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
  keep_layers: 8
  train_layers: 2
  head: first_token
  input_form: plain
  learning_rate: [2.5e-3, 3e-3]
  epochs: 4
  evaluations_per_epoch: 4

search:
  sampler: grid
  seeds: [0, 1, 3, 5, 42]  # these and the reserve are NEAMER's
  reserve_seeds: [49, 81, 100, 121]
  pruning: false

resources:
  cpus: 1
