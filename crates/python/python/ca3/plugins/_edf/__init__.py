"""EDF and BDF: the header, reading for `neo` and `mne`, and the parts of the target `edf`."""
