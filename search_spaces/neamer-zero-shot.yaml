description: NEAMER, zero-shot (Table 8). With and without locality features; 20 trials.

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
  english: {backbone: FacebookAI/xlm-roberta-large-finetuned-conll03-english}
  spanish: {backbone: FacebookAI/xlm-roberta-large-finetuned-conll02-spanish}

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
  method: top3
