"""The simulated demo site. Each module here may add its files to it as a `DemoPart`."""
