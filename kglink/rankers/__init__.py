"""Rankers: the parts of the pipeline that weigh the evidence."""
