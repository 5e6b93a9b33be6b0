"""Several annotators' regions, merged into the true ones.

A *scene* is a task, or one image of it. A *view* is one annotator's look at one scene, in which
they made any number of *marks*. The marks that mean the same thing form an *object*.

``merging`` runs the steps in turn: ``matching`` finds the objects, ``placement`` compares the marks
on each, ``existence`` says which are real, and a ``geometry`` fuses their shapes.
"""
