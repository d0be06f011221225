"""Published experiments, run through the public interface. Each module has `run(lab) -> Report`."""

import importlib

from clients.experiments.lab import Lab
from clients.experiments.report import Report

EXPERIMENTS = ("layers", "geoff", "shifted", "step-sizes", "id3", "anbncn", "rules")


def reproduce(name: str, lab: Lab) -> Report:
    return importlib.import_module(f"{__name__}.{name.replace('-', '_')}").run(lab)
