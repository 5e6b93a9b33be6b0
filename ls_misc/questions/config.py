"""Find the questions in a labeling config."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from defusedxml import DefusedXmlException, ElementTree

from ls_misc.errors import InputError
from ls_misc.questions.base import Question
from ls_misc.questions.single_choice import SingleChoice


@dataclass(frozen=True)
class LabelConfig:
    """The questions that we aggregate, and the other controls: name -> what it is."""

    questions: Sequence[Question]
    not_aggregated: Mapping[str, str] = field(default_factory=dict)

    @property
    def data_fields(self) -> set[str]:
        """The fields of a task's data that reading its answers needs."""
        return {name for question in self.questions for name in question.data_fields}


def parse_config(xml: str) -> LabelConfig:
    try:
        root = ElementTree.fromstring(xml)
    except (ElementTree.ParseError, DefusedXmlException) as error:
        raise InputError(f"The labeling config is not valid XML: {error}.") from None
    questions, others = [], {}
    for control in root.iterfind(".//*[@toName]"):
        name = control.get("name", "")
        if control.tag == "Choices" and control.get("choice") != "multiple":
            options = [c.get("alias") or c.get("value", "") for c in control.iter("Choice")]
            questions.append(
                SingleChoice(name=name, to_name=control.get("toName"), options=options)
            )
        else:
            others[name] = control.tag
    return LabelConfig(questions, others)
