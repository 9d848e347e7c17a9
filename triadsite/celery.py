"""The Celery app. The database row is the job, so a message is only an id, and there is no result backend."""

from celery import Celery
from django.conf import settings
from kombu.transport import virtual

app = Celery("triad", include=["workers.tasks"])
app.conf.update(
    broker_url=settings.CELERY_BROKER_URL,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    # A worker can't answer the broker during a shard. If RabbitMQ closes its channel for that, it opens another.
    broker_heartbeat=0,
    broker_channel_error_retry=True,
    task_ignore_result=True,
    task_publish_retry=False,  # the sweeper sends again, and a page must not wait on a broker that is down
    worker_prefetch_multiplier=1,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    worker_redirect_stdouts=False,
)
if settings.CELERY_BROKER_URL.startswith("sqla+sqlite"):
    app.conf.broker_transport_options = {"connect_args": {"timeout": 20}}
    # Its usual second would delay every job. As an option, it would be passed on to SQLAlchemy, which refuses it.
    virtual.Transport.polling_interval = 0.2
else:
    app.conf.broker_transport_options = {"max_retries": 0, "socket_connect_timeout": 3}
