# Writes mixture_mclust.csv with mclust 6: Rscript mixture.R, in this directory.
library(mclust)

data <- read.csv("mixture.csv")[c("x", "y", "z")]
models <- c(spherical = "VII", diagonal = "VVI", tied = "EEE", full = "VVV")
candidates <- expand.grid(covariance = names(models), k = c(1, 3), stringsAsFactors = FALSE)
fit_candidate <- function(covariance, k) {
  control <- emControl(tol = 1e-12)
  fit <- Mclust(data, k, models[[covariance]], control = control, verbose = FALSE)
  data.frame(log_likelihood = fit$loglik, parameters = fit$df, bic = -fit$bic)
}
fits <- do.call(rbind, Map(fit_candidate, candidates$covariance, candidates$k))
write.csv(cbind(candidates, fits), "mixture_mclust.csv", row.names = FALSE)
