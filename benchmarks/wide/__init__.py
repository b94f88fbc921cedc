"""Times every page, tool, command and chore, at usual size and at ten times that.

Usual size is a team's workspace after a year: see `sizes.USUAL`. Each size is seeded in bulk, and
measured in a process of its own. Requests go through the whole app, with no network.

A read is sent once with no compiled SQL and no configuration in memory ("first"), then the
jobs that it asked for are run, and then it is repeated for the median. Writes come in stories such
as create, change, delete, which run on a copy: once cold, then three times for the median.
Commands run once, as real processes, start-up included. Templates are compiled beforehand, as a
server does after its first page.

Every answer is checked. The run fails if one is wrong, or if the app has a route, a tool or a
command that no case reached and that `cases.UNTIMED` gives no reason for.
"""
