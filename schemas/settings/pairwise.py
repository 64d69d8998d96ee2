"""[pairwise]: judging one text against another."""

from schemas.settings.section import Section


class PairwiseSettings(Section):
    pass
