"""Changes an archive. Every change is one transaction, and slow work happens before it begins."""
