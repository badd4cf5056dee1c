"""Proposes the settings that a site's files need, and edits the settings."""
