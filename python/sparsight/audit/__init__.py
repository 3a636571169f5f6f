"""Checking a labelled data set for faults that would spoil a model or flatter its score."""

from sparsight.audit.checks import audit
from sparsight.audit.findings import ClassSummary, Duplicates, Suspect
from sparsight.audit.results import Audit

__all__ = ["Audit", "ClassSummary", "Duplicates", "Suspect", "audit"]
