"""Say what was chosen and why, in one line and as plain data."""

from ls_misc.engine.auto.candidates import TUCKER, VOTE
from ls_misc.engine.auto.choice import Choice
from ls_misc.engine.data import Explanation, Votes

# Lighter candidates are left to the details.
_WORTH_NAMING = 0.05


def explain(votes: Votes, choice: Choice) -> Explanation:
    heaviest = sorted(choice.weights, key=lambda name: -round(choice.weights[name], 4))
    parts = [
        f"{choice.weights[name]:.0%} {name}{_ranks_note(votes, choice) if name == TUCKER else ''}"
        for name in heaviest
        if choice.weights[name] >= _WORTH_NAMING
    ]
    details = {
        "candidates": [
            {
                "name": name,
                "score": _rounded(choice.scores.get(name)),
                "gold_score": _rounded(choice.gold_scores.get(name)),
                "weight": _rounded(choice.weights[name]),
            }
            for name in heaviest
        ],
        "tucker": [
            {
                "ranks": _ranks(votes, rank),
                "score": _rounded(choice.rank_scores[rank]),
                "weight": _rounded(weight),
            }
            for rank, weight in choice.rank_weights.items()
        ],
        "volume_tracks_skill": _rounded(choice.volume_tracks_skill),
        "gold_tasks": len(votes.gold_tasks),
        "doubt": _rounded(choice.doubt),
    }
    return Explanation(f"{', '.join(parts)}, {_reason(votes, choice)}.", details)


def _reason(votes: Votes, choice: Choice) -> str:
    if choice.weights[VOTE] >= 0.5:
        return "since there are too few annotators or shared tasks to tell who errs"
    if not choice.scores:
        return "since a confusion matrix for each annotator would be too large"
    if min(choice.tucker_lead, choice.weights.get(TUCKER, 0)) >= 0.5:
        return "since the busiest annotators are also the most reliable"
    gold = " and ground truth" if choice.gold_scores else ""
    return f"by how well each predicts votes{gold} that it was not shown"


def _ranks(votes: Votes, annotator_rank: int) -> list[int]:
    return [annotator_rank, min(annotator_rank * votes.n_classes, votes.n_tasks), votes.n_classes]


def _ranks_note(votes: Votes, choice: Choice) -> str:
    best = max(choice.rank_weights, key=lambda rank: round(choice.rank_weights[rank], 4))
    return f" (best at ranks {','.join(map(str, _ranks(votes, best)))})"


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(float(value), 4)
