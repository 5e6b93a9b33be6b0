"""Label aggregation on arrays. Nothing here knows about HTTP, files or the command line.

Annotators, tasks and classes are numbered from 0. A "task" is whatever is voted on: the layers
above may pass one image of several, or one option of a multiple choice. Tensors have the axes
``(n_annotators, n_tasks, n_classes)``.

Renaming tasks, annotators or classes only renames a result, up to rounding error. There are three
exceptions, which go by index: ``auto``'s sample of a large project and, where the votes are exactly
symmetric, ``tenals`` and the choice of MiSC's panel.
"""
