description: Hitachi's four input forms, on the top of a small model.

parameters:
  backbone: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
  precision: mixed
  keep_layers: 8
  train_layers: 2
  head: span
  input_form: [plain, expression, context, both]
  learning_rate: 2e-4
  epochs: 2

search:
  sampler: grid
  seeds: [0, 1, 2]
  pruning: false
  hopeless_epochs: null

resources:
  cpus: 1
