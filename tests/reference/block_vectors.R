# Makes vectors/block_net_*.json from synthetic inputs.
# Run it in this folder: Rscript block_vectors.R
suppressMessages({ library(survival); library(jsonlite); library(glmnet) })
set.seed(1)
n <- 70
z <- matrix(rnorm(n * 14), n) + rnorm(n) %o% rnorm(14, sd = 0.6)
x <- round(sweep(z, 2, runif(14, 0.5, 3), "*") + 5, 2)
columns <- list(clinical = 1:2, a = 3:6, b = 7:14)
signal <- drop(z[, c(1, 3, 4, 7, 8)] %*% c(0.5, 0.7, -0.5, 0.6, 0.4))
death <- rexp(n, 0.2 * exp(signal))
end <- runif(n, 0, 15)
time <- round(pmin(death, end), 5)
status <- as.integer(death < end)
outcomes <- list(
  cox = Surv(time, status), binomial = as.integer(signal > rlogis(n)),
  gaussian = round(signal + rnorm(n), 3)
)
penalties <- c(a = 0.02, b = 0.08)

# The intercept and the coefficients of all columns. glmnet scales its factors to a mean of 1.
net <- function(family, alpha, used, factors, offset = NULL) {
  fit <- glmnet(
    x[, used], outcomes[[family]], family, alpha = alpha, offset = offset, thresh = 1e-14,
    lambda = mean(factors), penalty.factor = if (any(factors > 0)) factors else factors + 1
  )
  c(if (family == "cox") 0 else fit$a0, replace(numeric(ncol(x)), used, as.numeric(fit$beta)))
}
for (family in names(outcomes)) {
  expected <- list()
  for (alpha in c(0, 0.5, 1)) {
    joint <- net(family, alpha, 1:14, rep(c(0, penalties), lengths(columns)))
    in_turn <- net(family, alpha, columns$clinical, c(0, 0))
    for (block in c("b", "a")) {
      used <- columns[[block]]
      offset <- drop(cbind(1, x) %*% in_turn)
      in_turn <- in_turn + net(family, alpha, used, rep(penalties[block], length(used)), offset)
    }
    expected[[length(expected) + 1]] <- list(alpha = alpha, joint = unname(joint), in_turn = unname(in_turn))
  }
  outcome <- if (family == "cox") list(time = time, status = status) else list(y = outcomes[[family]])
  content <- list(
    tool = paste("glmnet", packageVersion("glmnet")), call = "see block_vectors.R",
    input = c(list(x = x, family = family, penalties = as.list(penalties)), outcome), expected = expected
  )
  write_json(content, sprintf("vectors/block_net_%s.json", family), digits = I(10), auto_unbox = TRUE)
}
