# For `ray job submit --runtime-env install.yaml`, where the nodes have only Ray.
# Ray installs idiomsearch on each node that the job uses, and leaves the node's own Ray as it is.

pip:
  # A wheel in this folder, from `pip wheel --no-deps`. Ray reuses an installation for as long as this
  # list is unchanged, so put a rebuilt wheel in a subfolder with a new name.
  - ${RAY_RUNTIME_ENV_CREATE_WORKING_DIR}/idiomsearch-0.3.0-py3-none-any.whl
  # Or, in its place, a git URL that the nodes can reach:
  # - idiomsearch @ git+https://git.example.org/idiomsearch.git@COMMIT
  # For --track:
  # - mlflow-skinny
  # - wandb
config:
  setup_timeout_seconds: 1800  # PyTorch for CUDA is a download of some gigabytes

# Sends the wheel and your search spaces along. Ray leaves out what git ignores, and deletes this copy
# when the job ends, so --data and --out are absolute paths that the nodes share, or are on s3://.
working_dir: .
excludes: [.git, .venv, experiments, results]

env_vars:
  PYTHONUNBUFFERED: "1"
  # How long `ray job stop` waits between SIGTERM and SIGKILL. Ray's default is 3 s.
  RAY_JOB_STOP_WAIT_TIME_S: "60"
  # Keep HF_TOKEN and a bucket's keys on the nodes: Ray stores this file, and its dashboard shows it.
