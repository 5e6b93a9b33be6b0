"""A labeling config with every kind of question, and annotations of one task under it."""

from tests.questions.helpers import item

CONFIG = """
<View style="column-count: 3">
  <Text name="text" value="$text"/>
  <Text name="other" value="$other"/>
  <Pairwise name="better" toName="text,other"/>
  <Labels name="entity" toName="text"><Label value="Place"/></Labels>
  <Choices name="tone" toName="text">
    <Choice value="Positive" alias="P"/><Choice value="Negative" alias="N"/>
  </Choices>
  <Choices name="why" toName="text" visibleWhen="choice-selected" whenTagName="tone"
           whenChoiceValue="Positive">
    <Choice value="Price"/><Choice value="Taste"/>
  </Choices>
  <View visibleWhen="choice-unselected" whenTagName="tone" whenChoiceValue="P">
    <Choices name="fault" toName="text"><Choice value="Late"/><Choice value="Cold"/></Choices>
  </View>
  <Choices name="colours" toName="text" choice="multiple">
    <Choice value="Red"/><Choice value="Green"/><Choice value="Blue"/>
  </Choices>
  <Choices name="flags" toName="text" choice="multiple">
    <Choice value="Spam"/><Choice value="Rude"/>
  </Choices>
  <Choices name="places" toName="text" choice="multiple" allowNested="true">
    <Choice value="Europe"><Choice value="Spain"/><Choice value="Italy"/></Choice>
    <Choice value="Asia"><Choice value="Japan"/></Choice>
  </Choices>
  <Choices name="meal" toName="text" allowNested="true">
    <Choice value="Warm"><Choice value="Soup"/><Choice value="Stew"/></Choice>
    <Choice value="Salad"/>
  </Choices>
  <Choices name="reply" toName="text" value="$options"/>
  <Rating name="stars" toName="text" maxRating="7"/>
  <Number name="weight" toName="text" min="0" step="0.5"/>
  <Taxonomy name="thing" toName="text" leafsOnly="true" showFullPath="true">
    <Choice value="Fruit">
      <Choice value="Apple"/><Choice value="Pear"/><Choice value="Other"/>
    </Choice>
    <Choice value="Tool" alias="T"><Choice value="Saw"/><Choice value="Other"/></Choice>
  </Taxonomy>
  <Taxonomy name="topics" toName="text" showFullPath="true">
    <Choice value="Art"><Choice value="Film"/><Choice value="Music"/></Choice>
    <Choice value="Sport" alias="S"><Choice value="Golf"/></Choice>
  </Taxonomy>
  <Image name="pages" valueList="$pages" maxWidth="120px"/>
  <Choices name="side" toName="pages" perItem="true">
    <Choice value="Front"/><Choice value="Back"/>
  </Choices>
  <Rating name="sharpness" toName="pages" perItem="true"/>
  <Number name="stamps" toName="pages" perItem="true"/>
  <TextArea name="note" toName="text"/>
</View>
"""

_PAGE = (
    "data:image/svg+xml,<svg xmlns='http://www.w3.org/2000/svg' width='90' height='60'>"
    "<rect width='90' height='60' fill='{}'/></svg>"
)
DATA = {
    "text": "The first review",
    "other": "The second review",
    "options": [{"value": "Thank you", "alias": "thanks"}, {"value": "Sorry"}],
    "pages": [_PAGE.format("red"), _PAGE.format("blue")],
}


def _result(weight, fruit, **changes):
    answers = {
        "tone": ("choices", ["P"]),
        "why": ("choices", ["Taste"]),
        "colours": ("choices", ["Blue", "Red"]),
        "places": ("choices", [["Asia"], ["Asia", "Japan"], ["Europe", "Spain"]]),
        "meal": ("choices", [["Warm", "Soup"]]),
        "reply": ("choices", ["thanks"]),
        "stars": ("rating", 6),
        "weight": ("number", weight),
        "thing": ("taxonomy", fruit),
        "topics": ("taxonomy", [["Art", "Film"], ["S", "Golf"]]),
        "better": ("pairwise", "right"),
        **changes,
    }
    per_page = [
        item("side", "choices", ["Front"], 0),
        item("side", "choices", ["Back"], 1),
        item("sharpness", "rating", 2, 0),
        item("stamps", "number", 3, 1),
    ]
    whole = [item(name, *answer) for name, answer in answers.items() if answer]
    return whole + [{**entry, "to_name": "pages"} for entry in per_page]


RESULTS = [
    _result(2.5, [["Fruit", "Apple"]]),
    _result(2.5, [["Fruit", "Pear"]]),
    _result(
        250,
        [["Fruit", "Other"]],
        tone=("choices", ["N"]),
        why=None,
        fault=("choices", ["Cold"]),
        colours=("choices", ["Green", "Red"]),
        flags=("choices", ["Spam"]),
        stars=("rating", 5),
    ),
]
CONSENSUS = _result(2.5, [["Fruit"]])
