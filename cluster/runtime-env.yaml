# For `ray job submit --runtime-env runtime-env.yaml`, where every node has idiomsearch installed.

# Sends your search spaces along. Ray leaves out what git ignores, and deletes this copy when the
# job ends, so --data and --out are absolute paths that the nodes share, or are on s3://.
working_dir: .
excludes: [.git, .venv, experiments, results]

env_vars:
  PYTHONUNBUFFERED: "1"
  # How long `ray job stop` waits between SIGTERM and SIGKILL. Ray's default is 3 s.
  RAY_JOB_STOP_WAIT_TIME_S: "60"
  # For nodes with no internet, after `idiomsearch prefetch`:
  # HF_HOME: /shared/huggingface
  # HF_HUB_OFFLINE: "1"
  # For a bucket that isn't Amazon's:
  # AWS_ENDPOINT_URL: https://s3.example.org
  # Keep HF_TOKEN and a bucket's keys on the nodes: Ray stores this file, and its dashboard shows it.
