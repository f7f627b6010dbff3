# A linear ranking support vector machine: another name for svm.
defaults:
  - svm
