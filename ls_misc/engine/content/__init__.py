"""Learn to predict votes from the tasks' texts or embeddings."""
