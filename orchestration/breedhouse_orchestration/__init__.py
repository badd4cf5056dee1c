"""Definitions, the refresh plan, sensors, schedules and the command line."""
