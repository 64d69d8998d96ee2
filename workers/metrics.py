"""The Prometheus metrics of the gate and of model calls."""

from collections.abc import Iterator

from prometheus_client import REGISTRY, Counter, Gauge, Histogram, disable_created_metrics
from prometheus_client.core import CounterMetricFamily
from prometheus_client.registry import Collector

from workers.model.usage import Usage

disable_created_metrics()  # type: ignore[no-untyped-call]

LAG = Gauge("jurat_lag_records", "Records that a role has yet to finish, over all its workers", ["role"])
OLDEST = Gauge("jurat_oldest_waiting_seconds", "Age of the oldest record that a role has yet to finish", ["role"])
PAUSED = Gauge("jurat_paused", "1 while a role in this process is waiting for a model or the broker", ["role"])
RECORDS = Counter("jurat_records", "Records that a role in this process finished", ["role"])
DEAD_LETTERS = Counter("jurat_dead_letters", "Records that were set aside", ["role"])
DECISIONS = Counter("jurat_decisions", "Decisions published", ["outcome"])
ATTEMPTS = Histogram("jurat_attempts", "Drafts judged for one decision", buckets=(1, 2, 3, 4, 6, 11))

MODEL_SECONDS = Histogram(
    "jurat_model_call_seconds",
    "Time to a model's answer",
    ["model"],
    buckets=(0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 180),
)
MODEL_ERRORS = Counter("jurat_model_errors", "Model calls that gave no usable reply", ["model", "kind"])
MODEL_CACHE_HITS = Counter("jurat_model_cache_hits", "Questions answered with no model call", ["model"])
MODEL_IN_FLIGHT = Gauge("jurat_model_in_flight", "Calls in flight", ["model"])
MODEL_LIMIT = Gauge("jurat_model_concurrency_limit", "Calls allowed in flight, after backing off", ["model"])


class _Spent(Collector):
    """Reads each model's running totals when scraped, which costs a call nothing."""

    def __init__(self) -> None:
        self.by_model: dict[str, Usage] = {}

    def collect(self) -> Iterator[CounterMetricFamily]:
        about_tokens = "Tokens by kind: prompt, cached (a part of prompt) or completion"
        tokens = CounterMetricFamily("jurat_model_tokens", about_tokens, labels=["model", "kind"])
        cost = CounterMetricFamily(
            "jurat_model_cost", "Money, in the currency of the configured prices", labels=["model"]
        )
        for model, usage in self.by_model.items():
            tokens.add_metric([model, "prompt"], usage.prompt_tokens)
            tokens.add_metric([model, "cached"], usage.cached_tokens)
            tokens.add_metric([model, "completion"], usage.completion_tokens)
            cost.add_metric([model], usage.cost)
        yield from (tokens, cost)


SPENT = _Spent()
REGISTRY.register(SPENT)
