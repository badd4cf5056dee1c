"""What all predictors share: their protocol, their training sets, and scoring. The predictors are in `models`."""
