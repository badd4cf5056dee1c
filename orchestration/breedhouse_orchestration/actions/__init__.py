"""What a user does with a site beside refreshing it. The commands and the schedules share these."""
