"""Where submissions go: a mailbox, a webhook or a data model."""
