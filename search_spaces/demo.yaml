description: A small real search on the bundled sample. Its scores are not results.

data:
  path: sample

parameters:
  backbone: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
  keep_layers: 6
  train_layers: 2
  head: [span, neamer]
  feature_entity: false
  input_form: [plain, expression]
  learning_rate: {low: 1e-4, high: 1e-3, log: true}
  epochs: 6
  evaluations_per_epoch: 2

search:
  trials: 6
  startup_trials: 4
  first_rung_epochs: 3
  hopeless_epochs: 3
