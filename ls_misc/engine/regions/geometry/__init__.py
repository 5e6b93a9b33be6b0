"""One module for each kind of shape. ``base`` says what a kind must be able to do."""
