"""Random views of labelled photographs, in batches."""
