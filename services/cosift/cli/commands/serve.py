from pathlib import Path
from typing import Any

import click

from cosift.cli.group import PATH, cosift
from cosift.cli.options import given
from cosift.cli.pairs import pairs_option
from cosift.core.files import whole_file
from cosift.core.params import SERVICES

_broker_option = click.option("--broker", "broker_url", metavar="URL", help="Of Redis, such as redis://127.0.0.1:6379.")
_concurrency_option = click.option("--concurrency", type=int, metavar="N", help="Tasks at once. Default: all cores.")


@cosift.command()
@click.option("--bind", metavar="ADDRESS", help="Default: 127.0.0.1.")
@click.option("--port", type=int, metavar="N", help="Default: 8000.")
@click.option("--data-dir", type=PATH, metavar="DIR", help="For jobs, uploads and keys. Default: cosift-data.")
@_broker_option
@_concurrency_option
@click.option("--input-root", "input_roots", multiple=True, metavar="DIR", help="Let jobs name files under it.")
@pairs_option("--reference", "references", "NAME=PATH", "Let jobs name this file as reference:NAME.")
@click.option("--webhook-host", "webhook_hosts", multiple=True, metavar="HOST[:PORT]", help="Let webhooks go there.")
def serve(**options: Any) -> None:
    """Serve the REST API. Without a broker, the server does the work itself.

    Further settings come from COSIFT_* variables; see docs/service.md.
    """
    from cosift.gateway import app
    from cosift.gateway.settings import Settings

    app.serve(Settings.load(**given(options)))


@cosift.command()
@click.argument("service", type=click.Choice(SERVICES))
@click.option("--server", metavar="URL", help="The gateway. Default: http://127.0.0.1:8000.")
@_broker_option
@_concurrency_option
@click.option("--alive-file", type=PATH, metavar="FILE", help="Touched every 10 s, for a health check.")
def worker(service: str, **options: Any) -> int:
    """Do one service's tasks for a gateway. The key is COSIFT_WORKER_KEY, or in COSIFT_WORKER_KEY_FILE."""
    from cosift.worker.consumer import run_worker
    from cosift.worker.settings import WorkerSettings

    return run_worker(service, WorkerSettings.load(**given(options)))


@cosift.command()
@click.option("-o", "--out", default="schemas", type=PATH, metavar="DIR", show_default=True)
def schemas(out: Path) -> None:
    """Write the OpenAPI document and the JSON Schemas."""
    from cosift.gateway.schemas import schema_files

    for name, text in schema_files().items():
        with whole_file(out / name) as unfinished:
            unfinished.write_text(text)
