test_that("fit_mixture has mclust's log-likelihood and BIC on iris", {
  fit <- itex_fit_mixture(iris[1:4], 3, "full")
  expect_equal(fit$model, "mixture")
  expect_equal(fit$log_likelihood, -180.186, tolerance = 1e-4)
  expect_equal(fit$bic, 580.839, tolerance = 1e-4)
  expect_equal(glance(fit)$entropy, fit$entropy)
  expect_equal(tidy(fit, "candidates")$parameters, 44)
})

test_that("a partition gives probabilities for fitted and new rows", {
  fit <- itex_kmeans(USArrests, 3)
  expect_equal(fit$model, "kmeans")
  expect_equal(dimnames(fit$memberships), list(rownames(USArrests), c("1", "2", "3")))
  expect_equal(max.col(fit$memberships), as.integer(fit$labels))
  expect_equal(predict(fit, type = "prob"), fit$memberships)
  expect_equal(predict(fit, USArrests, type = "prob"), fit$memberships)
  expect_equal(augment(fit, newdata = USArrests), augment(fit, USArrests))
  expect_equal(levels(itex_score_rows(fit, USArrests[1, ])$cluster), levels(fit$labels))
})
