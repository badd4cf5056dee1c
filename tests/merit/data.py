"""Training sets for the tests of merit."""

from breedhouse.identity.duplicates import NO_DUPLICATES
from breedhouse.models.merit.analysis import Analysis
from breedhouse.models.merit.public import training_set
from breedhouse.prediction.records import trial_means_of


def trial_means(plots, traits):
    return trial_means_of(training_set(None, plots, traits)[0])


def analysed(genotypes, plots, traits, pedigree=None):
    return Analysis(training_set(genotypes, plots, traits, pedigree, NO_DUPLICATES)[0])


def links_of(pedigree):
    return pedigree.melt("clone", value_name="parent")[["clone", "parent"]].dropna()
