"""The default method: fit several candidates, score them on votes left out, and blend them."""

from dataclasses import dataclass, field

from ls_misc.engine.auto.blend import choose
from ls_misc.engine.auto.candidates import Candidates
from ls_misc.engine.auto.confidence import calibrated, opinions
from ls_misc.engine.auto.explanation import explain
from ls_misc.engine.auto.learned import Learned
from ls_misc.engine.auto.lone import correct_lone_votes, lone_correction
from ls_misc.engine.auto.models import models_for
from ls_misc.engine.auto.sample import training_sample
from ls_misc.engine.auto.tuning import Tuning
from ls_misc.engine.data import Consensus, FloatArray, Votes, WarmStart
from ls_misc.engine.memory import require_memory, vote_floats
from ls_misc.engine.patterns import Patterns
from ls_misc.engine.posterior import clamp
from ls_misc.engine.project_wide import project_wide, project_wide_call


@dataclass(frozen=True)
class Auto:
    """MiSC that chooses its ranks, and how far to trust completion, from the votes alone.

    The candidates stop after set numbers of rounds by design, so the result always counts as
    converged. Its ``n_iter`` is the rounds of the slowest one, and 1 after a warm fit.
    """

    decides_subsets = True

    tuning: Tuning = field(default_factory=Tuning)

    def aggregate(self, votes: Votes) -> Consensus:
        """A cold fit: learn everything from a sample, then run one last round on all the votes."""
        models = models_for(votes, self.tuning)
        floats = 3 * vote_floats(votes) + sum(model.peak_floats(votes) for model in models)
        require_memory(floats, "auto", votes)
        sample = training_sample(votes)
        patterns = Patterns.of(sample)
        fits = {model: model.fit(patterns) for model in models}
        rates = {model: own for model, (own, _) in fits.items()}
        candidates = Candidates.gather(sample, rates, self.tuning)
        blend = choose(candidates, patterns, self.tuning)
        if sample is not votes:
            candidates = Candidates.gather(votes, rates, self.tuning)
        explanation = explain(votes, blend)
        blended = candidates.blend(blend.weights, blend.annotator_weights)
        correction = lone_correction(votes, sample, blended, self.tuning)
        learned = project_wide("learned", Learned(rates, blend, explanation, correction))
        n_iter = 1 + max((n_iter for _, n_iter in fits.values()), default=0)
        return self._consensus(votes, blended, learned, n_iter, learned.save(votes))

    def resume(self, votes: Votes, warm_start: WarmStart) -> Consensus:
        """A warm fit: repeat the cold fit's last round, or fit cold if ``warm_start`` is stale."""
        models = models_for(votes, self.tuning)
        learned = project_wide_call("learned", Learned.load, warm_start, votes, models)
        if learned is None:
            return self.aggregate(votes)
        candidates = Candidates.gather(votes, learned.rates, self.tuning)
        blended = candidates.blend(learned.blend.weights, learned.blend.annotator_weights)
        return self._consensus(votes, blended, learned, 1, warm_start)

    def _consensus(
        self, votes: Votes, blended: FloatArray, learned: Learned, n_iter: int, start: WarmStart
    ) -> Consensus:
        """The blend with lone votes corrected, then calibrated, and with gold made certain."""
        blended = correct_lone_votes(votes, blended, learned.lone_correction)
        opinion = opinions(votes, blended, self.tuning)
        probabilities, uncertainty = calibrated(blended, opinion, learned.blend.belief)
        probabilities[votes.per_task == 0] = 1 / votes.n_classes
        return Consensus(
            clamp(votes, probabilities),
            n_iter,
            explanation=learned.explanation,
            warm_start=start,
            uncertainty=uncertainty,
        )
