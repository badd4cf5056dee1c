"""What `breedhouse up` serves: the workbench and Dagster's UI, on one port and behind a secret."""
