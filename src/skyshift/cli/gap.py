"""`skyshift gap`."""


def command() -> None:
    raise NotImplementedError
