"""The visits of one eye, as words, charts and a report."""
