"""Wire the filter into this machine's Postfix and Dovecot, check that wiring, and take it out."""
