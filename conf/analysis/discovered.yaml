# The choice among recipes and, if studies were set aside, the winner's external validation.
defaults:
  - discovery@discovery
  - external_validation@external
  - _self_

external:
  answers: false  # the choice has its own
