"""Label aggregation on arrays. Nothing here knows about HTTP, files or the command line.

Annotators, tasks and classes are numbered from 0. A "task" is whatever is voted on: the layers
above may pass one image of several, or one option of a multiple choice. Tensors have the axes
``(n_annotators, n_tasks, n_classes)``.
"""
