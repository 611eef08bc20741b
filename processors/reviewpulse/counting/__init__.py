"""From results to aggregates.

A result becomes a version of its review. The ledger keeps each review's current versions, so an
edit withdraws the votes of the version that it replaces. The windows add up the ledger's changes.
The stream runs these steps on different workers, and `Aggregator` runs them in a row.
"""
