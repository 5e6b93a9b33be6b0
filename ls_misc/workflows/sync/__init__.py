"""Make a project's predictions match its consensus, from where the last run left off."""
