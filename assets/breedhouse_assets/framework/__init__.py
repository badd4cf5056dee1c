"""What defines an asset and runs it. Nothing here knows a subject."""
