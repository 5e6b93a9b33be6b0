"""The demo's data: generated messages to a shop, and simulated annotators who sort them."""

import random
from collections.abc import Iterator, Mapping
from itertools import islice, product
from typing import NamedTuple

TOPICS = {
    "Billing": (
        "I was charged twice for the {}.",
        "The invoice for the {} shows the wrong tax.",
        "My discount code was not applied to the {}.",
        "The refund for the {} has not reached my card.",
        "Why did I pay more for the {} than the listed price?",
    ),
    "Delivery": (
        "The {} was due on Monday and has not arrived.",
        "Tracking says that the {} was delivered, but it is not here.",
        "Can you send the {} to my office instead?",
        "The courier left the {} outside in the rain.",
        "My {} has been at the depot for a week.",
    ),
    "Fault": (
        "The {} stopped working after two days.",
        "My {} makes a loud buzzing noise.",
        "The {} gets too hot to touch.",
        "The switch on the {} has come off.",
        "The {} turns itself off every few minutes.",
    ),
    "Account": (
        "I can't log in to see my order for the {}.",
        "Please stop sending me emails about the {}.",
        "The password reset link fails, so I can't review the {}.",
        "The {} has vanished from my wish list.",
        "Please delete my profile. I only made it to buy the {}.",
    ),
}
PRODUCTS = (
    *("kettle", "desk lamp", "blender", "radio", "printer", "toaster", "hair dryer", "monitor"),
    *("coffee grinder", "fan", "drill", "speaker"),
)
N_MESSAGES, N_TICKETS = 120, 200


class Simulated(NamedTuple):
    """A simulated annotator, who knows the topic with probability ``skill`` and guesses otherwise.

    ``seconds`` is their median time for a task, and ``swaps`` two topics that they mix up.
    """

    skill: float
    seconds: float
    swaps: tuple[str, ...] = ()

    def work(self, topic: str, rng: random.Random) -> tuple[str, float]:
        """A vote, and the seconds that it took."""
        return self.vote(topic, rng), self.seconds * rng.lognormvariate(0, 0.4)

    def vote(self, topic: str, rng: random.Random) -> str:
        answer = topic if rng.random() < self.skill else rng.choice(list(TOPICS))
        return self.swaps[1 - self.swaps.index(answer)] if answer in self.swaps else answer


ANNOTATORS = {
    "1": Simulated(skill=0.92, seconds=11),
    "2": Simulated(skill=0.85, seconds=9),
    "3": Simulated(skill=0.75, seconds=7),
    "4": Simulated(skill=0.65, seconds=6),
    "5": Simulated(skill=0.85, seconds=8, swaps=("Delivery", "Fault")),
    "6": Simulated(skill=0.0, seconds=1.5),
}
# Those who sort the tickets, each of which only one of them sees.
LONE_ANNOTATORS = {
    "1": ANNOTATORS["1"],
    "2": Simulated(skill=0.95, seconds=9),
    "4": Simulated(skill=0.55, seconds=6),
}


class Message(NamedTuple):
    """A text, its true topic, and each annotator's vote and seconds spent."""

    text: str
    topic: str
    votes: dict[str, tuple[str, float]]


def shared_messages() -> list[Message]:
    """Messages with four votes each."""
    return list(islice(messages(), N_MESSAGES))


def tickets() -> list[Message]:
    """Messages with one vote each."""
    return list(islice(messages(seed=2, team=LONE_ANNOTATORS, n_votes=1), N_TICKETS))


def messages(
    seed: int = 0, team: Mapping[str, Simulated] = ANNOTATORS, n_votes: int = 4
) -> Iterator[Message]:
    """Yield every message in a random order, each with simulated votes by some of the team."""
    rng = random.Random(seed)
    texts = [
        (template.format(name), topic)
        for topic, templates in TOPICS.items()
        for template, name in product(templates, PRODUCTS)
    ]
    rng.shuffle(texts)
    for text, topic in texts:
        chosen = rng.sample(list(team.items()), n_votes)
        yield Message(text, topic, {name: one.work(topic, rng) for name, one in chosen})
