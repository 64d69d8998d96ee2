"""[embedded]: the broker and the model that start when none is configured."""

from schemas.settings.section import Section


class EmbeddedSettings(Section):
    pass
