"""`skyshift generate`."""


def command() -> None:
    raise NotImplementedError
