"""[monitor]: windows, calibration and drift."""

from schemas.settings.section import Section


class MonitorSettings(Section):
    pass
