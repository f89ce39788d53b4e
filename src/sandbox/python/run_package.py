"""Runs a console script of an installed package. Arguments: the package, the script's name or "", and its own."""

import importlib.metadata
import os
import site
import sys


def run(package: str, command: str, *arguments: str) -> object:
    del sys.path[0]
    site.setquit()
    site.addsitedir(os.environ["PYTHONPATH"].split(os.pathsep)[0])
    points = importlib.metadata.distribution(package).entry_points.select(group="console_scripts")
    programs = {point.name: point for point in points}
    name = command or (next(iter(programs)) if len(programs) == 1 else package)
    if name not in programs:
        choice = f'Choose one of {", ".join(programs)} with "command".' if programs else "It is not a stdio server."
        return f"{package} has no program to start by that name. {choice}"
    sys.argv = [name, *arguments]
    return programs[name].load()()


if __name__ == "__main__":
    sys.exit(run(*sys.argv[1:]))  # type: ignore[arg-type]
