"""The Prometheus metrics of the roles."""

from prometheus_client import Counter, Gauge, Histogram, disable_created_metrics

disable_created_metrics()  # type: ignore[no-untyped-call]

LAG = Gauge("jurat_lag_records", "Records that a role has yet to finish, over all its workers", ["role"])
OLDEST = Gauge("jurat_oldest_waiting_seconds", "Age of the oldest record that a role has yet to finish", ["role"])
PAUSED = Gauge("jurat_paused", "1 while a role in this process is waiting for a model or the broker", ["role"])
RECORDS = Counter("jurat_records", "Records that a role in this process finished", ["role"])
DEAD_LETTERS = Counter("jurat_dead_letters", "Records that were set aside", ["role"])
EXPIRED = Counter("jurat_expired", "Records that a role in this process found deleted before it read them", ["role"])
EXPIRED_BACKLOG = Gauge("jurat_expired_backlog_records", "Deleted records that a role has yet to reach", ["role"])
DECISIONS = Counter("jurat_decisions", "Decisions published", ["outcome"])
ATTEMPTS = Histogram("jurat_attempts", "Drafts judged for one decision", buckets=(1, 2, 3, 4, 6, 11))
