"""Build docker-compose.yml with podman, put a job through it, and remove it all again.

Run as root, from an environment that has cosift and podman-compose 1.6 or later, on Debian with podman, runc,
catatonit and debootstrap. No image is pulled: the bases are made from Debian's packages. The containers share the
host's network, bound to loopback, so its firewall is left alone. It needs about 25 GB of disk.
"""

import argparse
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import yaml

import cosift
from cosift.core.params import SERVICES
from cosift.demo.assembly import assembly_members, write_assembly
from cosift.demo.sample import write_demo

ROOT = Path(__file__).resolve().parents[1]
COSIFT = sys.executable, "-m", "cosift"
PROJECT = "cosiftcheck"
CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"
ENGINE = """
[containers]
default_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]
netns = "host"
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "file"
"""
# What the public images have and the bare tree lacks: Python's headers, and a data folder that Redis owns.
BASES = {
    "python-base": "apt-get update -q && apt-get install -qy --no-install-recommends python3-dev",
    "redis-base": "install -d -o redis -g redis /data",
}


def run(*command: object, **options: Any) -> None:
    print("+", *command, flush=True)
    subprocess.run(list(map(str, command)), check=True, **options)


def output(*command: object) -> str:
    return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def require(condition: object, claim: str) -> None:
    if not condition:
        raise SystemExit(f"FAILED: {claim}")
    print(f"ok: {claim}", flush=True)


def isolate_podman(work: Path) -> None:
    """Images, containers and volumes go under `work`, apart from any that the machine has."""
    (work / "containers.conf").write_text(ENGINE + f'tmp_dir = "{work}/libpod"\n')
    storage = f'[storage]\ndriver = "overlay"\ngraphroot = "{work}/images"\nrunroot = "{work}/run"\n'
    (work / "storage.conf").write_text(storage)
    for name in [name for name in os.environ if name.startswith("COSIFT_")]:
        del os.environ[name]
    os.environ.update(CONTAINERS_CONF=f"{work}/containers.conf", CONTAINERS_STORAGE_CONF=f"{work}/storage.conf")
    os.environ.update(COSIFT_PYTHON_IMAGE="localhost/python-base", COSIFT_REDIS_IMAGE="localhost/redis-base")


def make_bases(work: Path, tree: Path) -> None:
    if not tree.exists():
        packages = "python3,python3-venv,ca-certificates,redis-server"
        run("debootstrap", "--variant=minbase", f"--include={packages}", "bookworm", tree)
    # The builds trust whom this machine trusts, which matters behind a proxy.
    shutil.copyfile(CERTIFICATES, f"{tree}{CERTIFICATES}")
    run("tar", "-C", tree, "-cf", work / "base.tar", ".")
    variables = f"SSL_CERT_FILE={CERTIFICATES}", f"PIP_CERT={CERTIFICATES}", "PATH=/usr/sbin:/usr/bin:/sbin:/bin"
    run("podman", "import", *(f"--change=ENV {v}" for v in variables), work / "base.tar", "localhost/debian")
    (work / "empty").mkdir(exist_ok=True)
    for name, step in BASES.items():
        recipe = f"FROM localhost/debian\nRUN {step}\n".encode()
        run("podman", "build", "--network=host", "-t", f"localhost/{name}", "-f", "-", work / "empty", input=recipe)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def write_loopback_compose(path: Path, port: int) -> None:
    """The real file, with its addresses changed."""
    redis_port = free_port()
    text = (ROOT / "docker-compose.yml").read_text().replace("redis:6379", f"127.0.0.1:{redis_port}")
    for address in ("//gateway:8000", "//127.0.0.1:8000"):
        text = text.replace(address, f"//127.0.0.1:{port}")
    compose = json.loads(json.dumps(yaml.safe_load(text)))
    services = compose["services"]
    for service in services.values():
        service["network_mode"] = "host"
        if "build" in service:
            service["build"]["context"] = str(ROOT)
            service["build"]["args"]["UV_COMPILE_BYTECODE"] = "0"  # Most of a build's time, and no use for two jobs.
    del services["gateway"]["ports"]
    services["gateway"]["environment"] |= {"COSIFT_BIND": "127.0.0.1", "COSIFT_PORT": str(port)}
    services["redis"]["command"] += ["--bind", "127.0.0.1", "--port", str(redis_port)]
    services["redis"]["healthcheck"]["test"] = ["CMD", "redis-cli", "-p", str(redis_port), "ping"]
    path.write_text(yaml.safe_dump(compose))


def container(service: str) -> str:
    return output("podman", "ps", "-aq", "--filter", f"label=com.docker.compose.service={service}")


def is_healthy(service: str) -> bool:
    """Asked by hand, since podman leaves the timing of health checks to systemd."""
    deadline = time.monotonic() + 180
    while subprocess.run(["podman", "healthcheck", "run", container(service)], capture_output=True).returncode:
        if time.monotonic() > deadline:
            subprocess.run(["podman", "logs", "--tail", "30", container(service)])
            return False
        time.sleep(2)
    return True


def check_containers() -> None:
    for service in ("redis", "gateway", *SERVICES):
        require(is_healthy(service), f"{service} is healthy")
        require(output("podman", "exec", container(service), "id", "-u") != "0", f"{service} is not root")
    for service in ("gateway", *SERVICES):
        probe = "import importlib.util as u; print(*(n for n in ('torch', 'pyhmmer', 'fastapi') if u.find_spec(n)))"
        found = output("podman", "exec", container(service), "python", "-c", probe)
        expected = {"embedding": "torch", "taxonomy": "pyhmmer", "gateway": "fastapi"}.get(service, "")
        require(found == expected, f"of torch, pyhmmer and fastapi, {service} has: {expected or 'none'}")
        run("podman", "exec", container(service), "python", "-c", "import cosift.explorer.work")
    run("podman", "exec", container("gateway"), "python", "-c", "import cosift.explorer.app")
    require(not output("podman", "exec", container("counting"), "ls", "/data/state"), "workers see no client's key")


def check_jobs(work: Path, port: int) -> None:
    os.environ["COSIFT_API_KEY"] = output("podman", "exec", container("gateway"), "cat", "/data/state/api.key")
    write_assembly(assembly_members(np.random.default_rng(1)), work, np.random.default_rng(2))
    evidence = "--bam", work / "pairs.bam", "--reference", work / "refs.fa", "--lineages", work / "refs.tsv"
    # The map's last digits differ between the images and the host, so it is left out.
    columns = ["id", "length", "gc", "coverage", "coding_density", "component", "taxon"]
    for kind, sample in {"reads": [write_demo(work)], "assembly": [work / "contigs.fa", *evidence]}.items():
        remote, local = work / f"{kind}-remote", work / f"{kind}-local"
        run(*COSIFT, "submit", *sample, "--quiet", "--server", f"http://127.0.0.1:{port}", "-o", remote)
        run(*COSIFT, "run", *sample, "--quiet", "-o", local)
        same = cosift.open_run(remote).table(columns).equals(cosift.open_run(local).table(columns))
        require(same, f"for {kind}, the stack's table is that of a local run")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, help="Where to make the temporary folder.")
    parser.add_argument("--debian-tree", type=Path, help="Keep the debootstrap tree here, or reuse the one there.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=arguments.work) as name:
        work, port = Path(name).resolve(), free_port()
        isolate_podman(work)
        compose = "podman-compose", "-p", PROJECT, "--in-pod=false", "--parallel=1", "-f", work / "compose.yml"
        try:
            make_bases(work, arguments.debian_tree or work / "debian")
            write_loopback_compose(work / "compose.yml", port)
            run(*compose, "--podman-build-args=--network=host", "build")
            run(*compose, "up", "-d")
            check_containers()
            check_jobs(work, port)
            run("podman", "images")
        finally:
            subprocess.run(["podman", "stop", "--all", "--time", "2"])
            subprocess.run(["podman", "rm", "--all", "--force", "--depend"])
            subprocess.run(["umount", "--recursive", work / "images/overlay"], capture_output=True)


if __name__ == "__main__":
    main()
