"""`skyshift export`."""


def command() -> None:
    raise NotImplementedError
