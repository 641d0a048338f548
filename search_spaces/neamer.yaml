description: NEAMER, one-shot. Its NER backbones with and without locality features; 70 trials.

data:
  setting: one_shot

parameters:
  head: neamer
  locality_features: [false, true]
  input_form: expression
  learning_rate: 2e-5
  batch_size: 16
  epochs: 24
  warmup: 0
  weight_decay: 0
  evaluations_per_epoch: 1
  checkpoint_per_language: true

variants:
  no_ner: {backbone: FacebookAI/xlm-roberta-large}
  english: {backbone: FacebookAI/xlm-roberta-large-finetuned-conll03-english}
  spanish: {backbone: FacebookAI/xlm-roberta-large-finetuned-conll02-spanish}
  german: {backbone: FacebookAI/xlm-roberta-large-finetuned-conll03-german}
  hrl_base: {backbone: Davlan/xlm-roberta-base-ner-hrl}
  hrl: {backbone: Davlan/xlm-roberta-large-ner-hrl}
  hrl_36: {backbone: Davlan/xlm-roberta-large-ner-hrl, epochs: 36}

ner:
  tagger: dslim/bert-base-NER

search:
  sampler: grid
  seeds: [0, 1, 3, 5, 42]
  reserve_seeds: [49, 81, 100, 121]
  pruning: false
  hopeless_epochs: null  # every run goes to its end, so that success rates compare with Table 4

resources:
  resume_seconds: 900  # a large model's state is several gigabytes
  checkpoint_budget: 100GB

ensemble:
  method: top5
