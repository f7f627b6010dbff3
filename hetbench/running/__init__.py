"""One sweep from its jobs to its report. The command line and `hetbench.run` both call this."""
