"""The service's own log: a JSON object a line, on standard error."""

import logging

import structlog
from structlog import processors, stdlib

log = stdlib.get_logger("cosift.service")


def log_as_json() -> None:
    """Libraries' records take the same form."""
    shared: list[structlog.typing.Processor] = [stdlib.add_log_level, processors.TimeStamper("iso")]
    structlog.configure(
        [*shared, stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=stdlib.LoggerFactory(),
        cache_logger_on_first_use=True,
    )
    rendering: list[structlog.typing.Processor] = [
        stdlib.ProcessorFormatter.remove_processors_meta,
        processors.format_exc_info,
        processors.JSONRenderer(),
    ]
    handler = logging.StreamHandler()
    handler.setFormatter(stdlib.ProcessorFormatter(processors=rendering, foreign_pre_chain=shared))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    logging.getLogger("cosift").handlers.clear()
    logging.getLogger("cosift").setLevel(logging.INFO)
