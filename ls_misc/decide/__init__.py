"""From polls to a decision.

Start at ``pipeline``, which lists the stages. Each question fits its own poll, in
``Question.decide``. The result is a ``decision``, whose ``proposals`` are the predictions to write.
``summary``, ``accuracy`` and ``doubts`` describe a decision.

To add a source of evidence, write an ``EvidenceSource`` and list it in ``pipeline.EVIDENCE``. Give
``Polls`` a field for its input, and test that field in ``pipeline.decide``, which skips all sources
where none has any input. Evidence on classes belongs in ``evidence``, which weighs it all together.
"""
