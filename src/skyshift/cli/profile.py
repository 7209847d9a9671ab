"""`skyshift profile`."""


def command() -> None:
    raise NotImplementedError
