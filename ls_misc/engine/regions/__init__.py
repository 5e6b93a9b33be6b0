"""Several annotators' regions, merged into the true ones.

A *scene* is a task, or one image of it. A *view* is one annotator's look at one scene, in which
they made any number of *marks*. The marks that mean the same thing form an *object*.

``matching`` finds the objects, ``existence`` says which are real, a ``geometry`` fuses their
shapes, and ``merging`` runs the three in turn.
"""
