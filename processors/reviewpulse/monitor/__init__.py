"""From results to aggregates and alerts: state in, changes out.

A result becomes a ballot. The ledger keeps each review's ballots, and turns new ones into
changes. The windows add those up. The stream runs the three steps on different workers, and
`Aggregator` runs them in a row.

The ledger also reports each review that comes or goes as a sighting. The watch turns those into
alerts, by three tests: shifts, dangers and emerging words. `Rehearsal` runs it over files.
"""
