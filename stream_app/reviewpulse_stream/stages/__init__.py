"""What each stage does with a batch.

reviews -> analyse -> ballots, by review id -> ledger -> changes, by product -> windows -> metrics
              |  ^                              |
      documents  snapshots                      sightings -> alerts
              v  |
              learn -> topics
"""
