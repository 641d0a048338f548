# A head and up to eight GPU workers on AWS. Set the image and the ImageId, then:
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
  image: registry.example.org/idiomsearch:0.1.0
  container_name: idiomsearch
  run_options: [--ulimit nofile=65536:65536]

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0}  # the head trains nothing
    node_config:
      InstanceType: m6i.2xlarge
      ImageId: &machine-image ami-00000000000000000  # Ubuntu, with Docker and NVIDIA's driver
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
      IamInstanceProfile: {Name: ray-autoscaler-v1}  # the head's, which reaches S3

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
