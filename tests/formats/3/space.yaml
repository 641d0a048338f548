{
 "data": {
  "path": "task",
  "setting": "one_shot",
  "holdout": 0.3,
  "tests": [
   "news.csv"
  ]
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
  "own": {
   "head": "attentive",
   "attentive__focus": 2,
   "loss": "focal",
   "own_features": "early"
  },
  "lora": {
   "lora_rank": 2,
   "keep_layers": 1,
   "input_form": "repeat",
   "epochs": 16
  },
  "ridge": {
   "head": "ridge",
   "relatedness": "tiny/encoder",
   "ridge_penalty": 10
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
  "objective": "accuracy",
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
  "top_members": 7,
  "estimate_folds": 2
 }
}
