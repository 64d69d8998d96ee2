"""[tuning]: the benchmark's splits and the tuning loop."""

from schemas.settings.section import Section


class TuningSettings(Section):
    pass
