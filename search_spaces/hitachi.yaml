description: Hitachi's search (Table 8) and stacker. 360 trials of large models, for a GPU cluster.

parameters:
  backbone: [microsoft/infoxlm-large, FacebookAI/xlm-roberta-large]
  head: span
  input_form: [expression, context, both]
  learning_rate: [0.5e-5, 1e-5, 1.5e-5, 2e-5, 2.5e-5, 3e-5]
  batch_size: 16
  epochs: 10
  warmup: 0.05
  weight_decay: 0.01
  dropout: 0.1
  max_length: 256
  evaluation_steps: 10

search:
  sampler: grid
  seeds: [21, 22, 23, 24, 25, 26, 27, 28, 29, 42]
  reserve_seeds: []  # the paper reruns nothing, and stops nothing early
  pruning: false
  hopeless_epochs: null

resources:
  resume_seconds: 900  # a large model's state is several gigabytes
  checkpoint_budget: 50GB

ensemble:
  method: stacker
  member_threshold: 0.795
