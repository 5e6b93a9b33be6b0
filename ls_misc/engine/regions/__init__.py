"""Several annotators' regions, merged into the true ones.

- A *scene* is whatever regions are drawn on: a text, one image of a task, or one channel of a
  recording.
- A *view* is one annotator's annotation of one scene. It counts even if it is empty.
- A *mark* is one shape in a view.
- An *object* is a cluster of marks, from different views, that mean the same thing.

``merging`` runs the steps in turn:

1. ``matching`` clusters the marks into objects, by average linkage on IoU.
2. ``placement`` compares the marks of each object, and weighs the annotators.
3. ``detection`` learns who misses and who invents regions, and ``existence`` keeps the objects that
   are likely to raise the F1. Overlapping spans compete (``rivals``).
4. A ``geometry`` fuses the shapes of each kept object.

Labels are not decided here. The caller votes on them as on any classes, with objects as tasks.
"""
