"""Labelling images in a local page, with a model that learns from each answer."""
