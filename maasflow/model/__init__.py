"""Frozen values that every other part of maasflow shares."""
