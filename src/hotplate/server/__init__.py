"""The Orchestration API v1, and the processes that serve it and work its jobs."""
