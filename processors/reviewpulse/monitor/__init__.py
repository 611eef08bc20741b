"""From results to aggregates: state in, changes out.

A result becomes a ballot. The ledger keeps each review's ballots, and turns new ones into
changes. The windows add those up. The stream runs the three steps on different workers, and
`Aggregator` runs them in a row.
"""
