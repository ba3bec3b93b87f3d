"""The one data model, and how files become it. Imports only `stats`."""
