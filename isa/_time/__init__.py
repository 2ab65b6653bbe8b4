"""Sources with a past: their spectra, and the innovations that their past leaves."""
