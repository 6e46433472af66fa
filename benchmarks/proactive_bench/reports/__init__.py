"""Results as tables, figures and a web page."""

from proactive_bench.reports.writer import write_report

__all__ = ["write_report"]
