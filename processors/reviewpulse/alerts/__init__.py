"""From the ledger's review changes to alerts.

`AlertEngine` passes each change to three detectors: shifts, dangers and emerging words.
`AlertReplay` runs it over files.
"""
