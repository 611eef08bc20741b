"""The records that users send and receive, one module for each."""
