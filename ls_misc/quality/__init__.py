"""Agreement and annotator figures. Each kind of question names the ``Quality`` that suits it."""
