"""What has changed since a release."""
