"""Learns how one person plays chess. Notes and warnings go to the logger "maniera"."""

from . import _native
from ._errors import Error, FileError, InputError
from ._jobs import Identification, Match, Progress, Report, Score, finetune, identify, style_vector
from ._play import MODELS, Model, Prediction, Predictions, Session, load

__version__ = _native.version
__all__ = [
    "MODELS",
    "Error",
    "FileError",
    "Identification",
    "InputError",
    "Match",
    "Model",
    "Prediction",
    "Predictions",
    "Progress",
    "Report",
    "Score",
    "Session",
    "finetune",
    "identify",
    "load",
    "style_vector",
]
