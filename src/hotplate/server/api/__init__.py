"""The routes of Orchestration API v1, a module to a subject."""
