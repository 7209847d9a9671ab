"""`skyshift suggest`."""


def command() -> None:
    raise NotImplementedError
