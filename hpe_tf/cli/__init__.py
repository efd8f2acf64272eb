"""The hpe command, a thin file per verb."""
