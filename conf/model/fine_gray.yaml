# Fine and Gray's regression of the subdistribution hazard, with Breslow's ties as in cmprsk.
defaults:
  - cox
  - _self_

hazard: subdistribution
ties: breslow
