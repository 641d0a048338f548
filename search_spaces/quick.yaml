description: A first look on a laptop. Eight small trials, about five minutes on two cores.

parameters:
  backbone: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
  keep_layers: 6
  train_layers: 2
  head: span
  pooling: [span, span+first_token]
  input_form: plain
  learning_rate: {low: 1e-4, high: 6e-4, log: true}
  locality_features: [false, true]
  feature_entity: false
  epochs: 1
  evaluations_per_epoch: 4

search:
  trials: 8
  startup_trials: 4
  first_rung_epochs: 0.5
