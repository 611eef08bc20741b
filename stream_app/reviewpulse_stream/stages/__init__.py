"""What each stage does with a batch.

reviews -> analyse -> versions, by review id -> ledger -> changes, by product -> windows -> metrics
              |  ^                               |
      documents  snapshots                       review changes, by product -> detect -> alerts
              v  |
              learn -> topics
"""
