"""Files on any machine: careful writes, locks, listings, and the one ledger. The runner takes this package along."""
