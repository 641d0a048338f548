#!/usr/bin/env bash
# Runs a command beside two nodes of one CPU, started with a stock `ray start`:
#   stock_cluster.sh RAY COMMAND...
# Such nodes listen on every interface, so this refuses to run where there is any but loopback. It
# must be the first process of its own PID namespace, whose end takes the nodes with it.
set -euo pipefail
[[ $$ == 1 && -z $(ip route) ]] || { echo "Run it under: unshare --net --pid --fork" >&2; exit 2; }
ip link set lo up
ray=$1 scratch=$(mktemp -d /tmp/stock.XXXX)
shift
trap 'rm -rf "$scratch" || true' EXIT

export HF_HOME=${HF_HOME:-$HOME/.cache/huggingface} HOME=$scratch
echo '{}' >"$HOME/ray_bootstrap_config.yaml" # or Ray asks cloud metadata addresses where it runs
export RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9/
export RAY_AUTH_MODE=token RAY_AUTH_TOKEN=for-this-test RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=1
export GLOO_SOCKET_IFNAME=lo RAY_API_SERVER_ADDRESS=http://127.0.0.1:8265

start() {
  env -u PYTHONPATH PATH="$(dirname "$ray"):/usr/bin:/bin" "$ray" start --num-cpus=1 \
    --object-store-memory=200000000 --dashboard-agent-listen-port=0 \
    --min-worker-port=0 --max-worker-port=0 "$@" >/dev/null
}
start --head --port=6379 --node-ip-address=127.0.0.2 --temp-dir="$scratch/1"
start --address=127.0.0.2:6379 --node-ip-address=127.0.0.3 --temp-dir="$scratch/2"
"$@"
