description: A decoder of 7 billion parameters with LoRA, on one card of 40 GB. Unmeasured.

# Nobody has run this space: its ranges are those that are usual for LoRA. It needs PEFT.
parameters:
  backbone: Qwen/Qwen2.5-7B
  keep_layers: [18, 28]  # a decoder's top layers serve the next word more than the meaning
  train_layers: 12
  lora_rank: [8, 32]
  input_form: repeat
  learning_rate: {low: 3e-5, high: 3e-4, log: true}
  schedule: cosine
  epochs: 2

search:
  trials: 8
  startup_trials: 4

resources:
  gpus: 1
