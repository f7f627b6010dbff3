# Makes vectors/learner_*.json from synthetic inputs.
# Run it in this folder: Rscript learner_vectors.R
suppressMessages({
  library(survival); library(jsonlite); library(pls); library(gbm); library(ranger)
  library(superpc); library(randomForestSRC)
})
set.seed(1)
options(rf.cores = 1)

store <- function(name, packages, input, expected) {
  tool <- paste(packages, sapply(packages, function(p) format(packageVersion(p))), collapse = ", ")
  content <- list(tool = tool, call = "see learner_vectors.R", input = input, expected = expected)
  path <- file.path("vectors", paste0("learner_", name, ".json"))
  write_json(content, path, digits = I(10), auto_unbox = TRUE, na = "null")
}

# Correlated features on unequal scales, times with ties, and a class.
patients <- function(n, p) {
  z <- matrix(rnorm(n * p), n) + matrix(rnorm(n * 2), n) %*% matrix(rnorm(2 * p, sd = 0.7), 2)
  signal <- drop(scale(z[, 1:4] %*% c(1, -1, 0.6, 0.4)))
  ends <- cbind(runif(n, 0, 15), rexp(n, 0.2 * exp(signal)))
  list(
    x = round(sweep(z, 2, runif(p, 0.5, 3), "*") + 5, 2), case = as.integer(1.5 * signal > rlogis(n)),
    time = ceiling(apply(ends, 1, min) * 10) / 10, status = apply(ends, 1, which.min) - 1
  )
}
outcomes <- c(survival = "Surv(d$time, d$status)", binary = "d$case")
regress <- function(kind, terms, frame) {
  formula <- as.formula(paste(outcomes[[kind]], "~", terms), env = globalenv())
  if (kind == "survival") do.call("coxph", list(formula, frame)) else do.call("glm", list(formula, "binomial", frame))
}
by_kind <- function(work) sapply(names(outcomes), work, simplify = FALSE)

d <- patients(150, 20)
frame <- data.frame(d$x)
everything <- paste(names(frame), collapse = "+")
store("stepwise", c("stats", "survival"), d, by_kind(function(kind) {
  sapply(c("forward", "backward", "both"), simplify = FALSE, function(direction) {
    start <- regress(kind, if (direction == "forward") "1" else everything, frame)
    fit <- step(start, as.formula(paste("~", everything)), direction = direction, trace = 0)
    coefficients <- unname(coef(fit)[names(frame)])
    risk <- if (kind == "binary") fitted(fit)[1:5] else 1 - summary(survfit(fit, frame[1:5, ]), 3)$surv
    list(coefficients = replace(coefficients, is.na(coefficients), 0), risk = as.vector(risk))
  })
}))

d <- patients(50, 70)
z <- scale(d$x)
predictor <- function(kind, scores) {
  unname(regress(kind, ".", data.frame(unclass(scores)))$linear.predictors)
}
store("projections", c("pls", "superpc", "survival"), d, by_kind(function(kind) {
  response <- if (kind == "binary") d$case else residuals(coxph(Surv(d$time, d$status) ~ 1), "deviance")
  statistic <- apply(z, 2, function(column) {
    if (kind == "binary") cor(column, d$case)^2 else coxph(Surv(d$time, d$status) ~ column)$score
  })
  expected <- list(
    pls = predictor(kind, scores(plsr(response ~ z, ncomp = 2))),
    supervised_pca = predictor(kind, prcomp(z[, order(-statistic)[1:10]])$x[, 1:2])
  )
  if (kind == "survival") {
    data <- list(x = t(z), y = d$time, censoring.status = d$status, featurenames = 1:70)
    trained <- superpc.train(data, "survival", s0.perc = -1)
    threshold <- mean(sort(abs(trained$feature.scores), decreasing = TRUE)[10:11])
    expected$superpc <- predictor(kind, superpc.predict(trained, data, data, threshold, 2)$v.pred)
  }
  expected
}))

d <- patients(120, 5)
frame <- data.frame(d$x, case = d$case)
boosted <- gbm(
  case ~ ., "bernoulli", frame,
  n.trees = 30, shrinkage = 0.1, interaction.depth = 1, bag.fraction = 1, n.minobsinnode = 5
)
tree <- ranger(
  factor(case) ~ ., frame,
  num.trees = 1, mtry = 5, replace = FALSE, sample.fraction = 1, max.depth = 3, min.node.size = 1,
  probability = TRUE
)
store("trees", c("gbm", "ranger"), d, list(
  gbm = predict(boosted, frame, 30), ranger = predict(tree, frame)$predictions[, "1"]
))

# Forests are random, so many trees are averaged. The first 200 patients train.
d <- patients(300, 6)
d$cause <- d$status * sample(c(1, 1, 2), 300, replace = TRUE)
times <- c(1, 3, 6)
risks <- function(status) {
  frame <- data.frame(d$x, time = d$time, status = status)
  fit <- rfsrc(Surv(time, status) ~ ., frame[1:200, ], ntree = 2000, ntime = 0, cause = 1)
  new <- predict(fit, frame[201:300, 1:6])
  curves <- if (max(status) > 1) new$cif[, , 1] else 1 - new$survival
  round(curves[, findInterval(times, new$time.interest)], 4)
}
store("forest", "randomForestSRC", c(d, list(times = times)), list(
  survival = risks(d$status), competing = risks(d$cause)
))
