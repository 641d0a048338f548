{
 "data": {
  "corpora": {
   "task": {
    "path": "task"
   },
   "news": {
    "path": "news.csv",
    "use": "score"
   }
  },
  "folds": 2,
  "hold_out_dev": true
 },
 "parameters": {
  "backbone": "tiny/encoder",
  "learning_rate": [
   0.01,
   0.02
  ],
  "batch_size": 8,
  "epochs": 8,
  "evaluations_per_epoch": 1,
  "train_layers": 1
 },
 "search": {
  "sampler": "grid",
  "pruning": false,
  "collapse_threshold": 0
 },
 "resources": {
  "cpus": 1,
  "gpus": 0,
  "concurrency": 1
 },
 "ensemble": {
  "method": "mean",
  "estimate_folds": 2
 }
}