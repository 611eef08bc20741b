"""From the ledger's review changes to alerts.

An `AlertEngine` watches some of the products and categories. Its detectors find signals: `shifts`
tests each `history`, `emerging` counts words, and `dangers` adds up reports. `events` joins one
product's signals and decides who is woken. Engines tell each other the rest in `messages`.
One `AlertPublisher` takes the alerts of all engines, and joins products into `incidents`.
`AlertReplay` runs an engine and the publisher over files.
"""
