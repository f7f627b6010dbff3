# Cox or Fine-Gray regression on the covariates in model.mandatory alone.
defaults:
  - cox
  - _self_

features: false
