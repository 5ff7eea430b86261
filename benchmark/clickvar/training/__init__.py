"""From data sets to what ProMISe trains on."""
