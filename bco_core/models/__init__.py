"""Regression and classification models behind one interface, and selection between them."""
