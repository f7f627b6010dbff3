"""From files as people have them to one cohort.

`formats` and `text` read tables; `columns` and `outcomes` interpret them; `matching` joins
features to samples; `studies` finds which tables belong together; `assembly` pools the studies.
"""
