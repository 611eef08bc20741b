"""A real S3 server for tests: SeaweedFS on loopback, with one bucket."""

import os
import socket
import subprocess
from contextlib import contextmanager

import pytest
import s3fs

from tests.integration.broker import free_port, wait_for
from tests.programs import program

SECRET = "test-secret"


def isolate_from_aws(patch, server):
    """Gives AWS libraries test keys, and no other place to look for any."""
    variables = {
        "AWS_ENDPOINT_URL": server,
        "AWS_ACCESS_KEY_ID": "test-key",
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "no_proxy": "127.0.0.1",
    }
    for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
        patch.delenv(name)
    for name, value in variables.items():
        patch.setenv(name, value)


@contextmanager
def s3_server(folder):
    """Gives the bucket's URL. Meanwhile the environment leads S3 clients here and nowhere else.

    The server takes its one account from the same variables. Its first write waits for 15 s
    after its start, so start it early.
    """
    ports = {
        f"{part}.port{kind}": free_port()
        for part in ("master", "volume", "filer", "s3")
        for kind in ("", ".grpc")
    }
    options = (
        "-ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -dir=. -s3 "
        "-s3.port.iceberg=0 -s3.localSocket=s3.sock -filer.localSocket=filer.sock "
        "-master.volumeSizeLimitMB=256 -volume.max=20 -volume.minFreeSpace=0"
    )
    command = [program("weed"), "server", *options.split()]
    command += [f"-{name}={port}" for name, port in ports.items()]
    with pytest.MonkeyPatch.context() as patch, (folder / "weed.log").open("w") as log:
        isolate_from_aws(patch, f"http://127.0.0.1:{ports['s3.port']}")
        server = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)

        def listens():
            assert server.poll() is None, (folder / "weed.log").read_text()[-3000:]
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", ports["s3.port"])) == 0

        try:
            wait_for(listens)
            s3fs.S3FileSystem(skip_instance_cache=True).mkdir("models")
            yield "s3://models"
        finally:
            server.kill()
            server.wait()
