"""How many labelled items an interval of a given width needs."""

import math
from bisect import bisect_left

from monitoring.statistics.estimate import Z, wilson


def items_for_share(width: float, expected: float, prevalence: float = 1) -> int:
    """For a share of a class that makes up `prevalence` of the items, such as specificity of the fails."""

    def narrow_enough(n: int) -> bool:
        low, high = wilson(expected, n)
        return bool(high - low <= width)

    in_class = bisect_left(range(1, math.ceil((Z / width) ** 2) + 2), True, key=narrow_enough) + 1
    return math.ceil(round(in_class / prevalence, 9))


def items_for_kappa(width: float, kappa: float, fail_rate: float) -> int:
    """For Cohen's kappa between two raters who fail as often as each other (Bloch and Kraemer, 1989)."""
    variance = (1 - kappa) * ((1 - kappa) * (1 - 2 * kappa) + kappa * (2 - kappa) / (2 * fail_rate * (1 - fail_rate)))
    return math.ceil(variance * (2 * Z / width) ** 2)
