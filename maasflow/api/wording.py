"""Outcomes as text and as documents, for the callers of the API that answer Salt and not a terminal."""

from maasflow.report.json_output import failure_document, plan_document, result_document
from maasflow.report.salt_comment import comment

__all__ = ["comment", "failure_document", "plan_document", "result_document"]
