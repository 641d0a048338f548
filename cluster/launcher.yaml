# A head and up to eight GPU workers on AWS.
#
# Once, in IAM: create an instance profile idiomsearch-worker whose role can read and write your
# bucket, and allow the head's role, ray-autoscaler-v1, iam:PassRole on that role. Without that
# permission the head can't start workers. Ray creates the head's role at the first `ray up`.
#
# Set the image and the ImageId, then:
#   ray get-auth-token --generate
#   ray up cluster/launcher.yaml
#   ray dashboard cluster/launcher.yaml    # forwards port 8265, for `ray job submit`
cluster_name: idiomsearch
max_workers: 8
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-east-1
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

docker:
  image: registry.example.org/idiomsearch:0.3.0
  container_name: idiomsearch
  run_options: [--ulimit nofile=65536:65536]
  worker_run_options: [--env NVIDIA_VISIBLE_DEVICES=all]  # or NVIDIA's runtime exposes no card

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0}  # the head trains nothing
    node_config:
      InstanceType: m6i.2xlarge
      ImageId: &machine-image ami-00000000000000000  # Ubuntu, with Docker and NVIDIA's driver 580+
      BlockDeviceMappings: &disk
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 200}
  gpu:
    min_workers: 0
    max_workers: 8
    resources: {CPU: 8, GPU: 1}
    node_config:
      InstanceType: g5.2xlarge
      ImageId: *machine-image
      BlockDeviceMappings: *disk
      IamInstanceProfile: {Name: idiomsearch-worker}

# The image has all that is needed.
setup_commands: []
head_setup_commands: []
worker_setup_commands: []

head_start_ray_commands:
  - ray stop
  - ray start --head --port=6379 --autoscaling-config=~/ray_bootstrap_config.yaml --disable-usage-stats
worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
