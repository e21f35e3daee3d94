from ..roles import named


def is_target(path: tuple) -> bool:
    return bool(path and "target" in named(path[-1]))
