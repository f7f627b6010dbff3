import numpy as np

from hetbench.components.generators.latent_batch import LatentBatch
from hetbench.components.models.elastic_net import ElasticNet
from hetbench.components.preprocessors.standardize_samples import StandardizeSamples
from hetbench.core.streams import Streams
from tests.benchmarks.harness import benchmark, cpu, in_r, race, through_cli

R_STUDY = """
library(glmnet); library(sva)
cohort <- function(centers, basal, effects, n = 100, p = 1000) {
  sizes <- 10 + as.vector(rmultinom(1, n - 10 * centers, rep(1, centers)))
  state <- rnorm(n)
  x <- do.call(cbind, lapply(sizes, function(m)
    rnorm(p) + matrix(rnorm(p * 5), p) %*% matrix(rnorm(5 * m), 5) +
      rnorm(p) * matrix(rnorm(p * m), p)))
  x <- scale(x + basal + outer(effects, state))
  fixed <- if (centers > 1) suppressMessages(ComBat(x, rep(seq_along(sizes), sizes))) else x
  list(raw = t(x), x = t(fixed), y = state + rnorm(n, 0, 0.1))
}
"""
R_REPLICATE = """
basal <- rnorm(1000)
effects <- c(2 * sample(c(0.1, 0.2, 0.3, 0.4), 1) * (1:300) / 301, rep(0, 700))
tests <- lapply(c(1, 8), cohort, basal, effects)
for (train in lapply(c(1, 8), cohort, basal, effects)) {
  fit <- cv.glmnet(train$x, train$y)
  beta <- as.vector(coef(fit)); chosen <- which(beta[-1] != 0); mean(chosen > 300)
  for (test in tests) {
    mean((beta[1] + test$raw %*% beta[-1] - test$y)^2)
    score <- as.vector(test$x %*% beta[-1])
    if (length(chosen)) c(cor.test(score, test$y, "greater")$p.value,
                          cov(score, test$y) / var(score))
  }
}
"""


@benchmark
def gaussian_lasso():
    generator, rng = LatentBatch(), np.random.default_rng(0)
    draw = generator.draw(generator.setup(None, rng), Streams(1, 0))
    cohort = StandardizeSamples()(draw.train["single_center"])
    model = ElasticNet(l1_ratio=1, full_path=True)
    model.fit(cohort, rng)
    yield race(
        "Gaussian lasso, 10-fold CV, 100 × 1,000, whole path",
        "cv.glmnet",
        lambda: in_r("library(glmnet)", "cv.glmnet(x, y)", 10, x=cohort.x, y=cohort.outcome.value),
        lambda: cpu(lambda: model.fit(cohort, rng), 100),
        rounds=5,
    )


@benchmark
def centers_replicate():
    study = ["experiment=centers_signal", "generator.signal=0.1,0.2,0.3,0.4"]
    through_cli(*study, "replicates=1")
    yield race(
        "A `centers` replicate through the CLI, with start-up, report and MLflow",
        "R with glmnet and sva",
        lambda: in_r(R_STUDY, R_REPLICATE, 30),
        lambda: through_cli(*study, "replicates=500") / 2000,
        rounds=1,
    )
