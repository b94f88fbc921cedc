class ServiceError(Exception):
    """Another service gave no usable answer. The message is fit to show."""

    def __init__(self, message: str, *, retryable: bool = False) -> None:
        super().__init__(message)
        self.message = message
        # Whether asking again may help.
        self.retryable = retryable
