test_that("renamed clusters reach the labels, predict and the methods", {
  fit <- itex_kmeans(iris[1:4], 2)
  named <- itex_rename_clusters(fit, c("Tall", "Short"))
  expect_equal(levels(named$labels), c("Tall", "Short"))
  expect_equal(as.integer(named$labels), as.integer(fit$labels))
  expect_equal(unname(predict(named, iris)), unname(named$labels))
  partly_named <- itex_rename_clusters(fit, c("2" = "Short"))
  expect_equal(levels(partly_named$labels), c("Cluster 1", "Short"))
  expect_match(itex_describe_methods(named), "150 rows on 4 numeric features")
})

test_that("profile quartiles are those of quantile(type = 2)", {
  fit <- itex_explain(iris, "Species")
  table <- itex_table(fit, "profile", statistics = c(Petal.Length = "median"))
  quartiles <- quantile(iris$Petal.Length, c(0.5, 0.25, 0.75), type = 2)
  expected <- do.call(sprintf, c("%.2f [%.2f, %.2f]", as.list(quartiles)))
  expect_match(gsub(" +", " ", table), expected, fixed = TRUE)
})
