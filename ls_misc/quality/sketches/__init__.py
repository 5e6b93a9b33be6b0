"""A disputed task's marks, small enough for a page. Each kind of shape names its own sketch."""
