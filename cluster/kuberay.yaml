# A search as a KubeRay job, on up to eight GPU workers that come and go with its trials.
# Its token authentication needs KubeRay 1.6 or later, and the nodes NVIDIA's driver 580 or later.
# Set the image and the bucket, then:
#   kubectl create secret generic idiomsearch-s3 --from-env-file=aws.env
#   kubectl apply -f cluster/kuberay.yaml
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: idiomsearch
spec:
  entrypoint: >-
    idiomsearch search gpu-zero-shot
    --data s3://my-bucket/semeval2022 --out s3://my-bucket/experiments/zero-shot
  runtimeEnvYAML: |
    env_vars:
      PYTHONUNBUFFERED: "1"
      RAY_JOB_STOP_WAIT_TIME_S: "60"
  backoffLimit: 2  # a lost head gets a new cluster, on which the same command resumes
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 300
  rayClusterSpec:
    rayVersion: 2.61.0
    authOptions:
      mode: token
    enableInTreeAutoscaling: true
    autoscalerOptions:
      version: v2
      idleTimeoutSeconds: 300  # longer than the gap between two trials
    headGroupSpec:
      rayStartParams:
        num-cpus: "0"  # the head trains nothing
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: head
              image: &image registry.example.org/idiomsearch:0.3.0
              envFrom: &bucket-keys
                - secretRef:
                    name: idiomsearch-s3
              resources:
                requests: {cpu: "4", memory: 24Gi}
                limits: {cpu: "4", memory: 24Gi}
    workerGroupSpecs:
      - groupName: gpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 8
        rayStartParams: {}
        template:
          spec:
            restartPolicy: Never
            tolerations:
              - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
            containers:
              - name: worker
                image: *image
                envFrom: *bucket-keys
                resources:
                  requests: {cpu: "4", memory: 24Gi, nvidia.com/gpu: "1"}
                  limits: {cpu: "4", memory: 24Gi, nvidia.com/gpu: "1"}
