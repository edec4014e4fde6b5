skip_without_python()

test_that("formulas and indices select the same columns as names", {
  names(iris)[1] <- "sepal length"
  sepals <- c("sepal length", "Sepal.Width")
  named <- itex_kmeans(iris, 3, features = sepals, supplementary = "Species")
  model <- Species ~ `sepal length` + Sepal.Width
  expect_same_fit(itex_kmeans(model, iris, k = 3), named)
  expect_same_fit(itex_kmeans(model, data = iris, k = 3), named)
  expect_same_fit(
    itex_kmeans(iris, 3, features = 1:5 < 3, supplementary = 5), named
  )
  dotted <- itex_kmeans(iris, 3,
    features = ~ . - Petal.Length - Petal.Width, supplementary = ~Species
  )
  expect_identical(dotted$associations, named$associations)
  expect_identical(
    itex_explain(Species ~ ., iris)$associations,
    itex_explain(iris, "Species")$associations
  )
  expect_data_error(itex_cluster(~ log(Sepal.Width), iris), "is not a column")
  expect_data_error(itex_cluster(~ Sepal.Widht, iris), "Sepal.Width")
  expect_data_error(itex_cluster(~ . - Speceis, iris), "Did you mean 'Species'")
  expect_data_error(itex_cluster(iris, features = 9), "no column number 9")
})

test_that("a dot excludes ids, and weights may be a bare column name", {
  data <- transform(make_two_groups(), id = 40:1 * 7, spare = 1:2)
  data$w <- c(1, 3)[truth]
  w <- "not this one"
  fit <- itex_explain(~ . - spare, data, labels = truth, weights = w)
  expect_named(fit$centroids, c("x", "y"))
  expect_equal(tidy(fit)$size_share, c(0.25, 0.75))
  design <- structure(list(call = quote(f(x))), class = "survey.design")
  expect_data_error(itex_cluster(design), "weights\\(design")
})

test_that("tibbles, matrices and vectors are accepted as data", {
  data <- make_two_groups()
  fit <- itex_kmeans(data, 2)
  expect_same_fit(itex_kmeans(tibble::as_tibble(data), 2), fit)
  expect_same_fit(itex_kmeans(as.matrix(data), 2), fit)
  expect_named(itex_kmeans(unname(as.matrix(data)), 2)$centroids, c("V1", "V2"))
  expect_groups(itex_kmeans(data$x, 2)$labels)
  data$x <- scale(data$x)
  expect_named(itex_kmeans(data, 2)$centroids, c("x", "y"))
})

test_that("explain agrees with the sums of squares of kmeans", {
  set.seed(1)
  reference <- kmeans(USArrests, 3)
  fit <- itex_explain(USArrests, reference, scale = "none")
  expect_equal(fit$decomposition$explained, reference$betweenss)
  expect_equal(as.matrix(fit$centroids), reference$centers, ignore_attr = TRUE)
  expect_true(all(is.na(fit$associations$p_value)))
  refit <- itex_kmeans(USArrests, 3, reference$centers, scale = "none")
  expect_groups(refit$labels, reference$cluster)
})

test_that("explain takes labels from cutree and pam", {
  groups <- cutree(hclust(dist(USArrests)), 4)
  expect_identical(itex_explain(USArrests, groups)$labels, as.factor(groups))
  medoids <- cluster::pam(USArrests, 2)
  expect_groups(itex_explain(USArrests, medoids)$labels, medoids$clustering)
})

test_that("a vector is matched by row names, and else by position", {
  groups <- cutree(hclust(dist(USArrests)), 4)
  expect_identical(
    itex_explain(USArrests, rev(groups))$labels, as.factor(groups)
  )
  expect_data_error(itex_explain(USArrests, groups[-1]), "Alabama")
  expect_data_error(itex_explain(make_two_groups(), 1:3), "40 rows")
  weights <- c(a = 1, b = 3)[truth]
  fit <- itex_explain(make_two_groups(), truth, weights = weights)
  expect_equal(tidy(fit)$size_share, c(0.25, 0.75))
})

test_that("labels keep their values and order", {
  data <- make_two_groups()
  labels <- factor(c("z", "\u00e9")[truth], c("\u00e9", "z"))
  fit <- itex_explain(data, labels)
  expect_identical(fit$labels, labels)
  expect_identical(predict(fit, data), labels)
  for (labels in list(truth == 1, truth / 2, c(NA, truth[-1] * 1))) {
    expect_identical(itex_explain(data, labels)$labels, factor(labels))
  }
})

test_that("a table object gives the statistic of chisq.test", {
  for (counts in list(occupationalStatus, xtabs(~ cyl + gear, mtcars))) {
    chi2 <- suppressWarnings(chisq.test(counts))$statistic
    total <- itex_correspondence(counts)$decomposition$total
    expect_equal(total * sum(counts), unname(chi2))
  }
})

test_that("two columns are crossed as xtabs crosses them", {
  crossed <- itex_correspondence(mtcars, cross = ~ cyl + gear, weights = ~carb)
  counted <- itex_correspondence(xtabs(carb ~ cyl + gear, mtcars))
  expect_equal(crossed$scores, counted$scores)
})

test_that("a dist object is taken as distances, not as similarities", {
  distances <- dist(make_two_groups())
  fit <- itex_similarity_hierarchy(distances, 2)
  expect_groups(fit$labels)
  explicit <- itex_similarity_hierarchy(distances, 2, distances = TRUE)
  expect_same_fit(explicit, fit)
  expect_note(fit, "distance d was converted")
  expect_data_error(itex_cluster(distances), "dist object has no features")
})

test_that("extract takes its patterns from an R function", {
  cells <- rbind(c(8, 8, 0), c(8, 2, 2))
  select_high <- function(residual) {
    if (any(residual > 0)) residual > max(residual) / 2
  }
  expect_equal(itex_extract(cells, select_high)$intensities, c(8, 2))
  get_vectors <- function(residual) with(svd(residual), list(u[, 1], v[, 1]))
  expect_equal(itex_extract(cells, get_vectors, 2)$intensities, svd(cells)$d)
  raise_custom <- function(x) stop(errorCondition("Failed.", class = "custom"))
  expect_error(itex_extract(cells, raise_custom), "Failed", class = "custom")
})

test_that("cell weights and supplementary counts may be bare matrices", {
  cells <- rbind(c(1, 3), c(5, 100))
  select_all_cells <- function(residual) matrix(1, 2, 2)
  fit <- itex_extract(cells, select_all_cells, 1, weights = 1 * (cells < 50))
  expect_equal(fit$intensities, 3)
  counts <- unname(unclass(occupationalStatus))
  fit <- itex_correspondence(counts, 2)
  expect_equal(predict(fit, counts), fit$scores)
})

test_that("named vectors and lists give per-column options", {
  logged <- data.frame(area = log(rock$area), peri = rock$peri)
  expected <- itex_kmeans(logged, 2, feature_weights = list(peri = 0.5))
  result <- itex_kmeans(
    rock[c("area", "peri")], 2,
    transform = c(area = "log"), feature_weights = c(peri = 0.5)
  )
  expect_equal(result$contributions, expected$contributions)
  expect_equal(result$tables$treatment$feature_weight, c(1, 0.5))
})
