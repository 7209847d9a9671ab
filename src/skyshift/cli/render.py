"""`skyshift render`."""


def command() -> None:
    raise NotImplementedError
