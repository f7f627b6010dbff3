# The elastic net of R's glmnet, tuned by cv.glmnet.
library(glmnet)

outcomes <- c("continuous", "binary", "survival")

fit <- function(x, y, alpha = 1, rule = "min", folds = 10) {
  family <- if (inherits(y, "Surv")) "cox" else if (is.factor(y)) "binomial" else "gaussian"
  tuned <- cv.glmnet(x, y, family = family, alpha = alpha, nfolds = folds)
  list(tuned = tuned, s = paste0("lambda.", rule))
}

predict <- function(model, x) predict(model$tuned, x, s = model$s)

signature <- function(model) {
  weights <- coef(model$tuned, s = model$s)[, 1]
  weights[names(weights) != "(Intercept)"]
}

# The score is a log hazard ratio or log odds, so hetbench can turn it into probabilities.
linear_predictor <- TRUE
