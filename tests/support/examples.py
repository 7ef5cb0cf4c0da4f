"""How many examples a property test draws. Each may compile a kernel, so ordinary runs draw few."""

import hypothesis


def few(count):
    """This many examples, or with --sweep ten times as many."""
    return hypothesis.settings(max_examples=count * (1 if hypothesis.settings.default.derandomize else 10))
