"""Decision trees on binned features: random forests and gradient boosting.

scikit-survival sorts a node's samples anew for every feature, and recomputes the log-rank test at
every threshold. No library with binned trees has censored outcomes with competing events.
"""
