"""The report of `experiment=discover`."""
