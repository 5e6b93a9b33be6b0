"""The consensus on answers that have a distance, such as texts, dates and rankings.

A :class:`~ls_misc.engine.fusion.method.Space` is a kind of answer with a distance and a way to
fuse. As for numbers, the distances show how much each annotator errs, and the answers are fused
with weights that follow from that.
"""
