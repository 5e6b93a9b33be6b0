"""What is kept between runs, in the state ``folder``.

A project's state ``file`` holds its ``snapshot`` and ``fits``, and is a cache that the server can
refill. The rest cannot be rebuilt: the secret keys, the ``history``, the ids of removed
``members``, the honeypots' note (``workflows.honeypot_note``) and the record of alerts
(``listener.alerts.ledger``).
"""
