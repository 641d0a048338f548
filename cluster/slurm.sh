#!/usr/bin/env bash
# Runs an idiomsearch command on a Ray cluster that fills the allocation and no more.
# With idiomsearch on the PATH:
#
#   sbatch --nodes 4 cluster/slurm.sh search gpu-zero-shot --data /shared/data --out /shared/zero
#
# Shortly before its wall time the job stops and requeues itself, and the next run resumes.
#
#SBATCH --job-name=idiomsearch
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --gpus-per-node=1
#SBATCH --mem=48G
#SBATCH --time=12:00:00
#SBATCH --signal=B:USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail
: "${SLURM_JOB_ID:?submit this script with sbatch}" "${1:?give a command, such as: search SPACE}"

RAY_AUTH_TOKEN=$(od -An -N32 -tx1 /dev/urandom | tr -d ' \n')
export RAY_AUTH_TOKEN RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0
export RAY_prestart_worker_first_driver=0 RAY_enable_worker_prestart=0 # or broken workers hang it
# On each node's own disk. In a shared home, one node would delete what another has mapped.
export IDIOMSEARCH_CACHE=${IDIOMSEARCH_CACHE:-${SLURM_TMPDIR:-/tmp}/idiomsearch-$UID}
mapfile -t nodes < <(scontrol show hostnames "$SLURM_JOB_NODELIST")
port=$((20000 + SLURM_JOB_ID % 5000 * 2)) # of its own, where jobs share a node
memory=$((${SLURM_MEM_PER_NODE:-${SLURM_MEM_PER_CPU:-2000} * SLURM_CPUS_PER_TASK} * 1024 * 1024))
((memory)) || memory=$(awk '/MemAvailable/ {printf "%.0f", $2 * 1024}' /proc/meminfo) # --mem=0

address_of() {
  getent ahostsv4 "$(sinfo --noheader --nodes="$1" --format=%o | head -n 1)" | awk 'NR == 1 {print $1}'
}

# Left to itself, Ray counts the whole machine's CPUs and memory.
start_node() {
  local node=$1
  shift
  started=$((started + 1))
  # shellcheck disable=SC2016  # the GPUs are counted on that node
  srun --nodes=1 --ntasks=1 --nodelist="$node" --cpus-per-task="$SLURM_CPUS_PER_TASK" --quiet \
    bash -c 'exec ray start --num-gpus="${SLURM_GPUS_ON_NODE:-0}" "$@"' bash --block \
    --node-name="$node" --node-ip-address="$(address_of "$node")" \
    --num-cpus="$SLURM_CPUS_PER_TASK" --memory="$memory" --object-store-memory=500000000 \
    --temp-dir="/tmp/ray-$SLURM_JOB_ID-$started" --min-worker-port=0 --max-worker-port=0 \
    --dashboard-agent-listen-port=0 "$@" >/dev/null &
}

wait_for_nodes() {
  timeout 600 python - "$head" "$1" <<'PYTHON' || { echo "Ray didn't start on every node." >&2; exit 1; }
import socket, sys, time
import ray

address, count = sys.argv[1], int(sys.argv[2])
host, port = address.split(":")
while socket.socket().connect_ex((host, int(port))):
    time.sleep(1)
ray.init(address, logging_level="ERROR")
while sum(node["Alive"] for node in ray.nodes()) < count:
    time.sleep(1)
PYTHON
}

started=0 out_of_time=0 driver=
trap 'out_of_time=1; [[ -z $driver ]] || kill "$driver"' USR1
trap '[[ -z $driver ]] || kill "$driver"' TERM

head=$(address_of "${nodes[0]}"):$port
start_node "${nodes[0]}" --head --port="$port" --ray-client-server-port=$((port + 1)) \
  --include-dashboard=false
wait_for_nodes 1
for node in "${nodes[@]:1}"; do
  start_node "$node" --address="$head"
done
wait_for_nodes "${#nodes[@]}"

status=75
if ((!out_of_time)); then
  PYTHONUNBUFFERED=1 idiomsearch "$@" --address "$head" &
  driver=$!
  while kill -0 "$driver" 2>/dev/null; do wait "$driver" || true; done # a signal ends a wait early
  wait "$driver" && status=0 || status=$?
fi

# Slurm ends the nodes with the job.
if ((out_of_time && status == 75)); then
  scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
