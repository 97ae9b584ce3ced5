"""A remote machine, through WinRM."""
