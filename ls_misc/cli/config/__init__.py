"""``ls-misc.toml``, in which a project keeps its options.

``keys`` derives what the file may hold from the commands' own options, ``file`` finds and checks
it, ``command`` makes it the defaults of a run, ``reload`` reads it again for the listener, and
``save`` writes it for ``setup``.
"""
