"""Lets ansible-doc list this module. Its docs are beside it, and its action plugin runs it."""
