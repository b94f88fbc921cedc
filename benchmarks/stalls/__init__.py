"""Whether long work on one model holds up anyone else, and what is left when it is killed.

A real server has a large model with two relations, one of them to several records. While each
action runs, another model gets 10 writes and 20 reads a second over REST, and the large one a write
a second, which may be told that it is busy. Imports are the real command. The other actions are sent
from their pages, and done by the worker. Each is timed until its last old row has been removed.
A change of 10,000 records by filter is timed as its card, its Confirm and its Undo.

It fails if another model's read takes over 100 ms or its write over 500 ms, if either is refused,
or if a write to the large model waits over 500 ms for its answer.

With --kills, there is no load. The process that does each action is killed at random moments, and
started again. After each kill the model must be wholly as it was or wholly as it will be. In the end
nothing may be left behind, and `monark check` must be clean. The dead process's leases are ended
early, which only saves waiting for them.
"""
