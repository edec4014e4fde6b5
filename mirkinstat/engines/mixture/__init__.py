"""Finite mixtures of Gaussian and multinomial emissions, fitted by EM."""
