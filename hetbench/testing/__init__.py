"""Conformance checks for components: call `check_component(MyMethod())` in a test."""

from hetbench.testing.conformance import check_component
from hetbench.testing.examples import example_cohort

__all__ = ["check_component", "example_cohort"]
