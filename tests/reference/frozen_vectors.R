# Makes vectors/frozen_*.json and vectors/pooling.json from synthetic inputs.
# Run it in this folder: Rscript frozen_vectors.R
suppressMessages({
  library(survival); library(riskRegression); library(prodlim); library(metafor)
  library(pROC); library(cmprsk); library(jsonlite); library(data.table)
})
set.seed(1)

store <- function(name, packages, input, expected) {
  tool <- paste(packages, sapply(packages, function(p) format(packageVersion(p))), collapse = ", ")
  content <- list(tool = tool, call = "see frozen_vectors.R", input = input, expected = expected)
  path <- file.path("vectors", paste0(name, ".json"))
  write_json(content, path, digits = I(10), auto_unbox = TRUE, na = "null")
}
wald <- function(fit) list(coefficients = unname(coef(fit)), errors = unname(sqrt(diag(vcov(fit)))))

# Two rival scores, `first` and `second`, and a covariate.
patients <- function(n, digits) {
  signal <- rnorm(n)
  data.frame(
    signal = signal, first = round(signal + rnorm(n, sd = 0.5), digits),
    second = round(signal + rnorm(n, sd = 1.5), digits), age = round(60 + 4 * signal + rnorm(n, sd = 8))
  )
}

timed <- function(name, digits, causes) {
  d <- patients(120, digits)
  ends <- cbind(runif(120, 0, 12), rexp(120, 0.2 * exp(d$signal)), rexp(120, 0.1))[, 1:(causes + 1)]
  d$time <- ceiling(apply(ends, 1, min) * 10^digits) / 10^digits
  d$status <- apply(ends, 1, which.min) - 1
  times <- c(1, 3, 5)
  risks <- lapply(d[c("first", "second")], function(score) 1 - exp(-outer(exp(score), 0.15 * times)))
  scored <- Score(risks, Hist(time, status) ~ 1, copy(d), times = times, cause = 1, null.model = FALSE)
  of <- function(part, column) list(
    estimate = part$score[model == "first"][[column]], se = part$score[model == "first"]$se,
    difference = part$contrasts[[paste0("delta.", column)]], difference_se = part$contrasts$se
  )
  # After a competing event, the event never comes.
  d$until <- ifelse(d$status == 2, 1000, d$time)
  fits <- lapply(c("first", "second"), function(score) {
    coxph(Surv(until, status == 1) ~ d[[score]], d)
  })
  ranked <- concordance(fits[[1]], fits[[2]])
  regress <- function(x) {
    if (causes == 1) return(wald(coxph(Surv(d$time, d$status) ~ x)))
    fit <- crr(d$time, d$status, x, gtol = 1e-12, maxiter = 50)
    list(coefficients = unname(fit$coef), errors = sqrt(diag(fit$var)))
  }
  if (causes == 1) {
    curve <- summary(survfit(Surv(time, status) ~ 1, d, conf.type = "log-log"), times)
    curve <- list(incidence = 1 - curve$surv, se = curve$std.err, low = 1 - curve$upper, high = 1 - curve$lower)
  } else {
    curve <- summary(survfit(Surv(time, factor(status)) ~ 1, d), times)
    curve <- list(incidence = curve$pstate[, 2], se = curve$std.err[, 2])
  }
  store(name, c("survival", "riskRegression", "cmprsk"), c(d[c("time", "status", "first", "second", "age")], list(times = times)), list(
    concordance = list(
      estimate = coef(ranked)[[1]], se = sqrt(vcov(ranked)[1, 1]), difference = diff(coef(ranked))[[1]],
      difference_se = sqrt(drop(c(-1, 1) %*% vcov(ranked) %*% c(-1, 1)))
    ),
    dynamic_auc = of(scored$AUC, "AUC"), brier = of(scored$Brier, "Brier"), curve = curve,
    slope = regress(cbind(d$first)), per_sd = regress(scale(d$first)),
    adjusted = regress(cbind(scale(d$first), d$age))
  ))
}
timed("frozen_timed_no_ties", 6, 1)
timed("frozen_timed_ties", 1, 1)
timed("frozen_timed_competing", 6, 2)
timed("frozen_timed_competing_ties", 1, 2)

d <- patients(120, 1)
d$case <- rbinom(120, 1, plogis(d$signal - 0.5))
curves <- lapply(d[c("first", "second")], function(score) roc(d$case, score, direction = "<", quiet = TRUE))
difference <- auc(curves$second) - auc(curves$first)
brier <- Score(lapply(d[c("first", "second")], plogis), case ~ 1, copy(d), metrics = "brier", null.model = FALSE)$Brier
regress <- function(x) lapply(wald(glm(d$case ~ x, binomial, control = list(epsilon = 1e-14))), `[`, -1)
store("frozen_binary", c("pROC", "riskRegression"), as.list(d[c("case", "first", "second", "age")]), list(
  auc = list(
    estimate = as.numeric(auc(curves$first)), se = sqrt(var(curves$first)), difference = as.numeric(difference),
    difference_se = as.numeric(difference / roc.test(curves$second, curves$first)$statistic)
  ),
  brier = list(
    estimate = brier$score$Brier[1], se = brier$score$se[1],
    difference = brier$contrasts$delta.Brier, difference_se = brier$contrasts$se
  ),
  slope = regress(d$first), per_sd = regress(scale(d$first)), adjusted = regress(cbind(scale(d$first), d$age))
))

studies <- Map(function(count, spread) {
  errors <- round(runif(count, 0.08, 0.4), 3)
  list(estimates = round(0.4 + spread * rnorm(count, sd = errors), 3), errors = errors)
}, c(2, 3, 5, 10, 10, 30), c(2, 3, 1.5, 2, 0.3, 1.5))
store("pooling", "metafor", list(studies = studies), list(pooled = lapply(studies, function(s) {
  fit <- rma(s$estimates, sei = s$errors, test = "knha", control = list(threshold = 1e-12, maxiter = 1000))
  common <- rma(s$estimates, sei = s$errors, method = "FE")
  list(
    estimate = fit$b[1], se = fit$se, low = fit$ci.lb, high = fit$ci.ub, p = fit$pval, tau2 = fit$tau2,
    i2 = fit$I2, pi_low = predict(fit)$pi.lb, pi_high = predict(fit)$pi.ub,
    common_low = common$ci.lb, common_high = common$ci.ub
  )
})))
