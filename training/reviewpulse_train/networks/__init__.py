"""The torch networks. Each is rebuilt from its `design`, which its export records."""
