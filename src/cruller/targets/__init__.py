"""One pipeline for each kind of device."""
