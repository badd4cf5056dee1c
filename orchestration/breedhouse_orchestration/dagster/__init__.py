"""The refresh in Dagster: assets, the job, the sensor, the schedules and the instance."""
