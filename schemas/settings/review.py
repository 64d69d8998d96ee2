"""[review]: how review rounds are drawn."""

from schemas.settings.section import Section


class ReviewSettings(Section):
    pass
