"""Pick the figures that suit each kind of question."""

from dataclasses import replace
from operator import attrgetter

from ls_misc.polls.outcome import Outcome
from ls_misc.quality.base import Parts, Quality
from ls_misc.quality.classes import ClassQuality
from ls_misc.quality.distances import DateQuality, RankingQuality
from ls_misc.quality.names import Names
from ls_misc.quality.numbers import NumberQuality
from ls_misc.quality.regions import RegionQuality
from ls_misc.quality.relations import RelationQuality
from ls_misc.questions.base import Question
from ls_misc.questions.kinds.date import Date
from ls_misc.questions.kinds.number import Number
from ls_misc.questions.kinds.ranking import Ranker
from ls_misc.questions.kinds.text import Text
from ls_misc.questions.regions.answers import Region
from ls_misc.questions.regions.per_region import PerRegion
from ls_misc.questions.regions.question import Regions, describe
from ls_misc.questions.regions.relations import Pair, Relations


def quality_of(question: Question, outcome: Outcome, names: Names) -> Quality:
    """Return the figures on a question's outcome."""
    match question:
        case Number():
            return NumberQuality(question, outcome, names)
        case Date():
            return DateQuality(question, outcome, names)
        case Ranker():
            return RankingQuality(question, outcome, names)
        case Text():
            # Only a project with text waits for rapidfuzz to load.
            from ls_misc.quality.texts import TextQuality

            return TextQuality(question, outcome, names)
        case Regions():
            return RegionQuality(question, outcome, names)
        case Relations():
            return RelationQuality(question, outcome, names, Parts("pair", str, _describe_pair))
        case PerRegion():
            regions = Parts("region", attrgetter("id"), _describe_region)
            return replace(quality_of(question.asked, outcome, names), parts=regions)
    return ClassQuality(question, outcome, names)


def _describe_region(region: Region, names: Names) -> str:
    return describe(region, names.classes_of(region.question).title)


def _describe_pair(pair: Pair, names: Names) -> str:
    return " and ".join(_describe_region(region, names) for region in pair)
