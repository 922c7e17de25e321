"""The entry point: logging, and the one place where faults become messages and exit statuses."""

import gc
import importlib
import logging
import os
import pkgutil
import sys
from collections.abc import Sequence

import click

from cosift.api.extras import how_to_install
from cosift.cli import commands
from cosift.cli.caches import provide_caches
from cosift.cli.group import cosift
from cosift.core.errors import CosiftError, UsageError

# Where less than `all` will do. pysam, for BAM, comes with `counting`.
_EXTRA_OF_COMMAND = {
    "submit": "client",
    "worker": "worker",
    "overview": "batch",
    "extract": "counting",
    "extract-reads": "coverage",
}


class _StandardError(logging.Handler):
    """Looks up the stream for each line, since progress bars replace it."""

    def emit(self, record: logging.LogRecord) -> None:
        level = "" if record.levelno < logging.WARNING else f"{record.levelname.lower()}: "
        print(f"cosift: {level}{record.getMessage()}", file=sys.stderr, flush=True)


def main(arguments: Sequence[str] | None = None) -> int:
    for module in pkgutil.iter_modules(commands.__path__, f"{commands.__name__}."):
        importlib.import_module(module.name)
    logger, handler = logging.getLogger("cosift"), _StandardError()
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        return int(cosift.main(arguments, "cosift", standalone_mode=False) or 0)
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except click.Abort:
        logger.error("interrupted")
        return 130
    except CosiftError as error:
        logger.error("%s", error)
        return 2 if isinstance(error, UsageError) else 1
    except OSError as error:
        logger.error("%s%s", f"{error.filename}: " if error.filename else "", error.strerror or error)
        return 1
    except ModuleNotFoundError as error:
        extra = _EXTRA_OF_COMMAND.get((arguments or sys.argv[1:])[0], "all")
        logger.error("%s", how_to_install([str(error.name)], [extra]))
        return 1
    finally:
        logger.removeHandler(handler)


def console() -> None:
    # Threads come from cosift's own pool. Libraries read these as they load, and would each start another.
    for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ[variable] = "1"
    provide_caches()
    status = main()
    # Collecting the objects of every loaded library at exit takes most of a second, and gains nothing.
    gc.freeze()
    sys.exit(status)
