# Inclusion frequencies, joint selection, outlier candidates, effects of choices, the FDR list.
defaults:
  - inclusion@inclusion
  - joint_selection@joint
  - choice_effects@effects
  - fdr_list@fdr
