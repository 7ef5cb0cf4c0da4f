"""What a driver must offer, and the drivers that offer it."""
