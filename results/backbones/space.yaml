description: ModernBERT, and a small decoder with LoRA, on the English rows.

parameters:
  epochs: 1
  evaluations_per_epoch: 3

variants:
  modernbert:
    backbone: answerdotai/ModernBERT-base
    keep_layers: 13
    train_layers: 1
    input_form: plain
    learning_rate: 2e-4
  smollm2:
    backbone: HuggingFaceTB/SmolLM2-135M-Instruct
    keep_layers: 16
    train_layers: 2
    lora_rank: 8
    input_form: repeat
    learning_rate: 1e-3

search:
  sampler: grid
  pruning: false

ensemble:
  method: mean
