"""The consensus on answers that are near or far, and not just equal or unequal.

A :class:`~ls_misc.engine.fusion.method.Space` is a kind of answer with a distance and a way to
fuse. As for numbers, the distances show how much each annotator errs, and the answers are fused
with weights that follow from that.
"""
