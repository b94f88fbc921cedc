from blinker import Signal

# Sent as `(user_id, actor=…)` inside the transaction that deactivates a user. An area that gives out
# credentials of its own deletes them here, so that reactivation revives none.
access_ended = Signal()
