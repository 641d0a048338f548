"""An S3 server on loopback: SeaweedFS."""

import json
import subprocess
from contextlib import contextmanager, suppress

from pyarrow import fs

from idiomsearch.errors import StorageError
from idiomsearch.search.ray.private import environment
from idiomsearch.storage import Location
from tests.cluster.helpers import free_ports
from tests.search.helpers import wait_until


@contextmanager
def s3_server(folder):
    """Yields s3://bucket, with the variables that lead to it set meanwhile."""
    keys = {"accessKey": "tests", "secretKey": "not-a-secret"}
    identity = {
        "name": "tests",
        "credentials": [keys],
        "actions": ["Admin", "Read", "Write", "List"],
    }
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    names = [f"{s}.port{g}" for s in ("s3", "master", "volume", "filer") for g in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    command = ["weed", "server", "-ip=127.0.0.1", "-dir=.", "-s3", "-s3.config=s3.json"]
    command += ["-s3.port.iceberg=0", "-master.peers=none", "-master.volumeSizeLimitMB=64"]
    command += ["-volume.max=20", *(f"-{name}={port}" for name, port in ports.items())]
    command += ["-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"]
    settings = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['s3.port']}",
        "AWS_ENDPOINT_URL_S3": "",
        "AWS_REGION": "us-east-1",
        "AWS_ACCESS_KEY_ID": keys["accessKey"],
        "AWS_SECRET_ACCESS_KEY": keys["secretKey"],
        "AWS_SESSION_TOKEN": "",
        "AWS_EC2_METADATA_DISABLED": "true",
    }

    def is_ready():
        with suppress(OSError, StorageError):
            server = fs.S3FileSystem(
                endpoint_override=settings["AWS_ENDPOINT_URL"], allow_bucket_creation=True
            )
            server.create_dir("bucket")
            Location("s3://bucket/ready").write_bytes(b"yes")
            return True
        return False

    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as process,
        environment(settings),
    ):
        try:
            wait_until(is_ready, process)
            yield Location("s3://bucket")
        finally:
            process.kill()
