"""Decisions and corrections, into a study and out of it."""
