"""Every constant that shapes auto's answer. The accuracy benchmark checks them for overfit."""

from dataclasses import dataclass

from ls_misc.engine.uncertainty import USUAL_HARD_SHARE


@dataclass(frozen=True)
class Tuning:
    """The constants, from the candidates through their blend to its confidence.

    Attributes
    ----------
    prior_votes
        How many votes it takes to outweigh a prior belief, such as that an annotator is like the
        rest of the crowd.
    votes_to_know
        An annotator with so many votes is half known, and the models are half trusted on them.
    rounds
        Of ``ds-shrunk`` and ``ebcc``. Later ones gain little, and magnify what one vote changes.
    n_subtypes, subtype_rounds
        Of ``ds-subtypes``. Only its start ties a subtype to its class, so it is stopped early.
    skill_power
        Weak annotators err together more than strong ones, so weight rises faster than skill.
    sharpness
        A confusion matrix for all blurs the evidence. This power on the odds makes up for it.
    negligible
        Skill this near to chance, or a relative difference between annotators, counts as none.
    most_rank, tucker_rounds
        Tucker tries the annotator ranks 1, 2, 4 and so on up to this, each for so many rounds.
    margin
        A candidate that trails the best score by this share gets 1/e of the best one's weight.
    bonus_from
        The correlation of annotators' volume and skill above which Tucker's score is raised.
    few_votes
        With so many votes to compare, beyond ``prior_votes`` each, the vote keeps half the weight.
    few_annotators, much_dissent
        Of the remaining weight, the vote gets ``few_annotators`` over the number of annotators.
        It gets less where under ``much_dissent`` of the pairs of votes differ.
    fair_gold
        Gold counts fully where the blend gets this share of the hits on it that it expected.
    usual_hard_share
        How much of a real team's disagreement is due to hard tasks, on average.
    """

    prior_votes: float = 5.0
    votes_to_know: float = 10.0
    rounds: int = 50
    n_subtypes: int = 4
    subtype_rounds: int = 9
    skill_power: float = 1.5
    sharpness: float = 2.0
    negligible: float = 0.05
    most_rank: int = 16
    tucker_rounds: int = 5

    margin: float = 0.04
    bonus_from: float = 0.45
    few_votes: float = 100.0
    few_annotators: float = 1.8
    much_dissent: float = 0.3
    fair_gold: float = 0.7

    usual_hard_share: float = USUAL_HARD_SHARE
