{
 "data": {
  "path": "task",
  "setting": "one_shot",
  "holdout": 0.3
 },
 "parameters": {
  "backbone": "tiny/encoder",
  "learning_rate": 0.01,
  "batch_size": 8,
  "epochs": 8,
  "evaluations_per_epoch": 1
 },
 "variants": {
  "span": {
   "pooling": "span+expression",
   "markers": true,
   "checkpoint_per_language": true
  },
  "pointer": {
   "head": "span_prediction",
   "input_form": "both",
   "epochs": 16
  },
  "neamer": {
   "head": "neamer",
   "ner_stage": true,
   "train_layers": 1
  },
  "exemplar": {
   "head": "exemplar",
   "train_layers": 1,
   "epochs": 16
  },
  "overflowing": {
   "learning_rate": 1e+30
  }
 },
 "ner": {
  "tagger": "tiny/tagger",
  "ner_train": "task/entities.conll",
  "ner_learning_rate": 0.01
 },
 "search": {
  "sampler": "grid",
  "pruning": false,
  "reserve_seeds": [
   49,
   81
  ]
 },
 "resources": {
  "cpus": 1,
  "gpus": 0,
  "concurrency": 1
 },
 "ensemble": {
  "method": "mean",
  "top_members": 4,
  "estimate_folds": 2
 }
}
