"""The questions in a labeling config: how each is read, decided and written back."""
