"""One installer for images and hosts: install.ps1, and the descriptions that it carries out."""
