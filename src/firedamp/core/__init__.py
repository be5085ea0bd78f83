"""What every part needs: the home, the servers' addresses, stored values and processes."""
