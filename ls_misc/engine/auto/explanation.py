"""Say what was chosen and why, in plain words and as plain data."""

from ls_misc.engine.auto.blend import Blend
from ls_misc.engine.auto.candidates import GOLD_VOTE, TUCKER, VOTE, WEIGHTED_VOTE
from ls_misc.engine.data import Explanation, Votes
from ls_misc.engine.uncertainty import HARD_SHARES, MISLED_SHARES

# From this correlation on, the summary says that errors cluster.
_CLEAR_CLUSTERING = 0.03


def explain(votes: Votes, blend: Blend) -> Explanation:
    """One sentence on the blend, and the ``details`` of a fit in ``--json``.

    A candidate's ``gold_score`` is its log likelihood of the gold. The weights under ``tucker`` are
    shares of Tucker's own weight. ``tempering`` is 1 minus the hard share, and ``doubt`` is the
    misled share.
    """
    heaviest = sorted(blend.weights, key=lambda name: -round(blend.weights[name], 4))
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
        "error_rate": _rounded(blend.error_rate),
        "error_clustering": _rounded(blend.error_clustering),
        "tempering": _rounded(1 - blend.belief @ HARD_SHARES),
        "doubt": _rounded(blend.belief @ MISLED_SHARES),
    }
    return Explanation(f"{_approach(blend)}.{_confidence_note(blend)}", details)


def _approach(blend: Blend) -> str:
    """What the heaviest candidates did, as a clause without its subject."""
    if blend.weights.get(GOLD_VOTE, 0) >= 0.5:
        return "weighed the annotators by how well they do on ground truth"
    gold = ", and checked that against ground truth" if blend.gold_scores else ""
    if blend.weights[VOTE] >= 0.5:
        return f"stayed close to the majority, since there is little to tell who errs{gold}"
    if blend.weights.get(TUCKER, 0) >= 0.5 and blend.volume_tracks_skill:
        return f"followed the busiest annotators, who are also the most reliable{gold}"
    if not blend.scores or blend.weights[WEIGHTED_VOTE] + blend.weights.get(TUCKER, 0) >= 0.5:
        return f"weighed each annotator by how reliable they are{gold}"
    return f"allowed for the mistakes that each annotator tends to make{gold}"


def _confidence_note(blend: Blend) -> str:
    """A sentence to add if errors clearly cluster, or nothing."""
    if blend.error_clustering < _CLEAR_CLUSTERING:
        return ""
    return " Annotators tend to err on the same tasks, so confidence is lowered."


def _ranks(votes: Votes, annotator_rank: int) -> list[int]:
    """The annotator, task and class ranks that compress only the annotator mode."""
    return [annotator_rank, min(annotator_rank * votes.n_classes, votes.n_tasks), votes.n_classes]


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(float(value), 4)
