"""The simulation study of rules for the number of clusters."""

from mirkinstat.study.experiment import run_study
from mirkinstat.study.generator import SETTINGS, Mixture, generate
from mirkinstat.study.result import StudyResult

__all__ = ["SETTINGS", "Mixture", "StudyResult", "generate", "run_study"]
