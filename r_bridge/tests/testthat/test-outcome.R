test_that("compare_outcome agrees with oneway.test", {
  fit <- itex_kmeans(USArrests, 3, supplementary = "UrbanPop")
  expected <- oneway.test(USArrests$UrbanPop ~ fit$labels)$p.value
  for (outcome in list("UrbanPop", USArrests$UrbanPop)) {
    result <- itex_compare_outcome(fit, USArrests, outcome)
    expect_equal(glance(result)$p_value, expected)
  }
  means <- tapply(USArrests$UrbanPop, fit$labels, mean)
  expect_equal(tidy(result)$estimate, as.vector(means))
})

test_that("compare_outcome takes a Surv object or a logical event", {
  data <- transform(mtcars, time = qsec, status = am)
  fit <- itex_kmeans(data, 2, features = c("mpg", "hp"))
  expected <- itex_compare_outcome(fit, data, "time", "status")
  expect_equal(tidy(expected)$events, as.vector(rowsum(data$am, fit$labels)))
  outcome <- structure(
    cbind(time = data$time, status = data$status),
    class = "Surv", type = "right"
  )
  results <- list(
    itex_compare_outcome(fit, data, outcome),
    itex_compare_outcome(fit, data, "time", data$status == 1)
  )
  for (result in results) {
    expect_equal(result$contrasts, expected$contrasts)
  }
})
