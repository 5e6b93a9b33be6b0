"""Which tasks of several files are one task, and which of their annotators are one person.

Label Studio's numbers hold only where they were given out. So a task is known by its data, and a
login is one person until the files show that it cannot be.
"""
