"""Votes and results under their own names: the bridge between ids and the engine's indices.

A ``poll`` has the votes on one question, and an ``outcome`` has the consensus on them. Between the
two, ``classes`` numbers the answers, and ``fitter`` runs a method of the engine on those numbers.
The polls of all questions together are ``collect.polls.Polls``.
"""
