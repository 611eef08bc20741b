"""From the ledger's review changes to alerts.

Detectors find signals: `shifts` tests each product's own `history`, `emerging` counts words, and
`dangers` adds up reports. `events` joins a product's signals and decides who is woken, and
`incidents` joins products. `AlertEngine` runs them all, and `AlertReplay` runs it over files.
"""
