"""Cinder, with the backup service that the lab lacks."""
