"""From files and DataFrames, as people have them, to one cohort.

`reading` runs the steps. Each gives roles to what it sees, with reasons, in the `request`'s ledger:

1. `inputs` finds the files, and `formats` makes tables of them.
2. `pairing` finds which tables form a study, and joins them by `ids`. Several matrices of the same
   patients are its `blocks`.
3. `study` reads one. `endpoint`, `status` and `outcomes` give its outcome, `columns` sorts its
   other columns with the help of `hints`, and `samples` chooses its rows.
4. `screening` sets aside what the values show to come from the outcome (`leaks`, `scores`).
5. `pooling` joins the studies on common `units`, `covariates` and `genes`.
"""
