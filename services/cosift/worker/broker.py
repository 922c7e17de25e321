"""The Celery application. A message holds a task's id and nothing else; all state is the gateway's."""

from celery import Celery


def make_celery(broker_url: str) -> Celery:
    app = Celery("cosift", broker=broker_url, set_as_current=False)
    app.conf.update(
        accept_content=["json"],
        task_serializer="json",
        task_ignore_result=True,
        # With these two, a busy worker holds no message that an idle one could take.
        task_acks_late=True,
        worker_prefetch_multiplier=1,
        worker_enable_prefetch_count_reduction=False,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        worker_enable_remote_control=False,
        worker_proc_alive_timeout=60,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_transport_options={
            # The gateway sends again what is lost, so acknowledgements stay in the worker's memory. Kept in Redis,
            # they would repeat a long task each hour, and one that failed in an outage would block its slot for good.
            "ack_emulation": False,
            "socket_connect_timeout": 5,
            "socket_timeout": 30,
            "socket_keepalive": True,
        },
    )
    return app
