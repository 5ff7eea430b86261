"""From a protocol to checked cases and the jobs to do."""
