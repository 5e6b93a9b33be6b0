"""Say what was chosen and why, in one line and as plain data."""

from ls_misc.engine.auto.blend import Blend
from ls_misc.engine.auto.candidates import TUCKER, VOTE
from ls_misc.engine.data import Explanation, Votes

# Lighter candidates are left to the details.
_WORTH_NAMING = 0.05


def explain(votes: Votes, blend: Blend) -> Explanation:
    heaviest = sorted(blend.weights, key=lambda name: -round(blend.weights[name], 4))
    parts = [
        f"{blend.weights[name]:.0%} {name}{_ranks_note(votes, blend) if name == TUCKER else ''}"
        for name in heaviest
        if blend.weights[name] >= _WORTH_NAMING
    ]
    details = {
        "candidates": [
            {
                "name": name,
                "score": _rounded(blend.scores.get(name)),
                "gold_score": _rounded(blend.gold_scores.get(name)),
                "weight": _rounded(blend.weights[name]),
            }
            for name in heaviest
        ],
        "tucker": [
            {
                "ranks": _ranks(votes, rank),
                "score": _rounded(blend.rank_scores[rank]),
                "weight": _rounded(weight),
            }
            for rank, weight in blend.rank_weights.items()
        ],
        "volume_tracks_skill": _rounded(blend.volume_tracks_skill),
        "gold_tasks": len(votes.gold_tasks),
        "doubt": _rounded(blend.doubt),
    }
    return Explanation(f"{', '.join(parts)}, {_reason(votes, blend)}.", details)


def _reason(votes: Votes, blend: Blend) -> str:
    if blend.weights[VOTE] >= 0.5:
        return "since there are too few annotators or shared tasks to tell who errs"
    if not blend.scores:
        return "since a confusion matrix for each annotator would be too large"
    if min(blend.tucker_lead, blend.weights.get(TUCKER, 0)) >= 0.5:
        return "since the busiest annotators are also the most reliable"
    gold = " and ground truth" if blend.gold_scores else ""
    return f"by how well each predicts votes{gold} that it was not shown"


def _ranks(votes: Votes, annotator_rank: int) -> list[int]:
    return [annotator_rank, min(annotator_rank * votes.n_classes, votes.n_tasks), votes.n_classes]


def _ranks_note(votes: Votes, blend: Blend) -> str:
    best = max(blend.rank_weights, key=lambda rank: round(blend.rank_weights[rank], 4))
    return f" (best at ranks {','.join(map(str, _ranks(votes, best)))})"


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(float(value), 4)
