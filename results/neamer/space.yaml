description: NEAMER with and without NER transfer and locality features, on the top of a small model.

data:
  setting: one_shot

parameters:
  backbone: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
  precision: mixed
  train_layers: 2
  head: neamer
  feature_entity: false
  input_form: expression
  learning_rate: 3e-4
  epochs: 3
  evaluations_per_epoch: 1

variants:
  neither: {locality_features: false}
  features: {locality_features: true}
  ner: {ner_stage: true, locality_features: false}
  ner_and_features: {ner_stage: true, locality_features: true}

ner:
  ner_train: [ner/en_ewt-ud-dev.iob2, ner/pt_bosque-ud-dev.iob2]
  ner_dev: [ner/en_ewt-ud-test.iob2, ner/pt_bosque-ud-test.iob2]
  ner_learning_rate: 1e-4
  ner_epochs: 2

search:
  sampler: grid
  seeds: [0, 1, 2]
  pruning: false
  hopeless_epochs: null

resources:
  cpus: 1
