"""The monitor's Prometheus metrics. Only the monitor that leads sets them."""

from prometheus_client import Counter, Gauge

JUDGE_SCORE = Gauge(
    "jurat_judge_score", "A judge against the panel, on the latest window of labels", ["criterion", "judge", "metric"]
)
LABELLED = Gauge("jurat_labelled_drafts", "Drafts with a label", ["criterion"])
BAD_SERVED = Gauge("jurat_bad_served_ratio", "The share of recently reviewed served explanations that people failed")
DRIFT_ACTIVE = Gauge("jurat_drift_active", "Episodes of drift that have not ended", ["criterion", "rule"])
DRIFT_EVENTS = Counter("jurat_drift_events", "Drift events published", ["rule", "state"])
TRAFFIC_SIGNAL = Gauge("jurat_traffic_signal", "The recent level of a signal that needs no labels", ["signal"])
WEBHOOK_FAILURES = Counter("jurat_webhook_failures", "Drift events that the webhook never took")
FAILURES = Counter("jurat_monitor_failures", "Steps of the monitor that failed and will be tried again")

BAD_SERVED.set(float("nan"))
