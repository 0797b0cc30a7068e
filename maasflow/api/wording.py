"""Outcomes as text and as documents, for the callers of the API that answer Salt and not a terminal."""

from maasflow.report.comments import comment
from maasflow.report.documents import failure_document, plan_document, result_document

__all__ = ["comment", "failure_document", "plan_document", "result_document"]
