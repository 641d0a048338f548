# One image for the head and the workers.
# From the repository's root:
#   docker build -f cluster/Dockerfile -t REGISTRY/idiomsearch:0.3.0 .
# PyTorch's wheel brings the libraries of CUDA 13. The host needs NVIDIA's driver 580 or later, and
# a card no older than a T4.
FROM python:3.11-slim-bookworm

# wget is for KubeRay's probes, g++ for --set compile=true; ssh, rsync and boto3 for the launcher.
RUN apt-get update \
    && apt-get install -y --no-install-recommends g++ openssh-client rsync wget \
    && rm -rf /var/lib/apt/lists/*

ENV PIP_NO_CACHE_DIR=1 NVIDIA_DRIVER_CAPABILITIES=compute,utility
# GKE mounts the host's driver here, where the loader wouldn't look.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64 PATH=$PATH:/usr/local/nvidia/bin
WORKDIR /opt/idiomsearch
COPY constraints.txt ./
RUN pip install --constraint constraints.txt torch
COPY pyproject.toml README.md ./
COPY search_spaces search_spaces
COPY cluster cluster
COPY idiomsearch idiomsearch
RUN pip install --constraint constraints.txt . boto3

RUN useradd --create-home --uid 1000 ray
USER ray
WORKDIR /home/ray
