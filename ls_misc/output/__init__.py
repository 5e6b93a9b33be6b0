"""From a decision to a file: choose the answers, and write them in a format.

``workflows.output`` makes the ``selection`` of answers, and passes it to a writer in ``formats``.
The writer arranges it with a row for each answer (``formats.per_answer``), with a row for each task
(``dataset``), or as images and texts with their regions (``examples``, for COCO, YOLO and CoNLL).

The steps to add a format are in ``formats``. Predictions go to a server through ``studio``.
"""
