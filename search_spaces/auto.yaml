description: The default. It fits this portfolio to your data, your machine and --budget.

# A variant is a size and a kind of model, and they are listed in the order in which they are tried.
# Each begins with the first value of every list; probes, with all their values. Learning rates are
# lists, since in a range Optuna spends a short budget on near copies of the best trial.
# docs/auto.md says what is changed for a corpus.
parameters:
  input_form: plain
  locality_features: true
  feature_entity: false
  class_weights: true
  precision: mixed
  batch_size: 32
  evaluations_per_epoch: 1

variants:
  small_probe:
    backbone: &small sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
    keep_layers: 6
    head: ridge
    ridge_penalty: [4000, 16000, 1000]
    ridge_feature_penalty: 300
    relatedness: &related [true, false]
  base_probe:
    backbone: &base FacebookAI/xlm-roberta-base
    keep_layers: [8, 10]
    head: ridge
    ridge_penalty: [16000, 64000, 4000]
    ridge_feature_penalty: 300
    relatedness: *related
  base_head:
    backbone: *base
    keep_layers: [8, 10]
    train_layers: 0
    head: [exemplar, span]
    learning_rate: [1e-3, 2e-3, 5e-4]
    epochs: 4
    relatedness: *related
  small_tuned:
    backbone: *small
    keep_layers: 8
    train_layers: [1, 2]
    head: &heads [span, exemplar]
    learning_rate: [5e-4, 1e-3, 2.5e-4]
    epochs: [2, 4]
  base_tuned:
    backbone: *base
    keep_layers: 10
    train_layers: [1, 2, 4]
    head: *heads
    learning_rate: [2e-4, 4e-4, 1e-4]
    epochs: 2
  large_probe:
    backbone: &large FacebookAI/xlm-roberta-large
    keep_layers: 17
    head: ridge
    ridge_penalty: [16000, 64000, 4000]
    ridge_feature_penalty: 300
    relatedness: *related
  large_head:
    backbone: *large
    keep_layers: 17
    train_layers: 0
    head: [exemplar, span]
    learning_rate: [1e-3, 2e-3, 5e-4]
    epochs: 4
  large_tuned:
    backbone: *large
    keep_layers: 18
    train_layers: [1, 4]
    head: *heads
    learning_rate: [1e-4, 2e-4, 5e-5]
    epochs: 2
  large_lora:
    backbone: *large
    keep_layers: 20
    train_layers: 16
    lora_rank: 16
    head: *heads
    input_form: &forms [expression, both]
    learning_rate: [2e-4, 4e-4, 1e-4]
    epochs: 3
  large_whole:
    backbone: *large
    head: *heads
    input_form: *forms
    learning_rate: [2e-5, 1e-5, 3e-5]
    layer_decay: 0.95
    warmup: 0.1
    epochs: 4

search:
  budget: 30m
  startup_trials: 4
  pruning: false  # at a rung, a model that has only begun would be compared with a finished probe
  reserve_seeds: [49]  # on a hard corpus many runs collapse, and other models are the better bet

ensemble:
  method: mean
  top_members: 5
