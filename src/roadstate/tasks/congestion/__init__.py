"""Speeds and their level of service."""
