description: Our recommendation for one card overnight, one-shot. Not yet measured on a GPU.

data:
  setting: one_shot

# Narrow on purpose: dev has 50 expressions, and a wide search would fit their luck.
parameters:
  backbone:
    - FacebookAI/xlm-roberta-large-finetuned-conll03-english
    - FacebookAI/xlm-roberta-large-finetuned-conll02-spanish
    - microsoft/infoxlm-large
  head: [span, exemplar]
  pooling: span+first_token  # the span head's
  markers: true
  input_form: expression
  learning_rate: 2e-5
  warmup: 0.1
  average_decay: 0.995
  one_shot_weight: [1, 4]
  rdrop: {choices: [0, 1], when: {head: span}}  # an exemplar is a second pass already
  epochs: 12
  evaluations_per_epoch: 1

search:
  sampler: grid
  seeds: [0, 1, 2]
  first_rung_epochs: 6
  finalists: 3

resources:
  resume_seconds: 900  # a large model's state is several gigabytes
  checkpoint_budget: 40GB

ensemble:
  top_members: 10
