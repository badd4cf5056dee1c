"""The site, its settings, the warehouse session, the compute cluster and outside programs."""
