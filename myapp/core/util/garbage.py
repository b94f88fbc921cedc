import gc


def collect_garbage_rarely() -> None:
    """By default each page of rows sets off a collection, which can take a third of its time."""
    gc.freeze()
    gc.set_threshold(10_000)  # Five times this would leave 4 MB more lying in each process.
