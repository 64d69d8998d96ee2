"""The Prometheus metrics of model calls."""

from collections.abc import Iterator

from prometheus_client import REGISTRY, Counter, Gauge, Histogram
from prometheus_client.core import CounterMetricFamily
from prometheus_client.registry import Collector

from workers.model.usage import Usage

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
