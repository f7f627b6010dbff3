# A Cox model for the event and one for the competing events, combined into an incidence.
defaults:
  - cox
  - _self_

hazard: cause_specific
