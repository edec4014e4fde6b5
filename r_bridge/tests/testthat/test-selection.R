skip_without_python()

test_that("tidyselect expressions select the same columns as names", {
  petals <- c("Petal.Length", "Petal.Width")
  expected <- itex_kmeans(iris, 2, features = petals, supplementary = "Species")
  fit_selection <- function(columns, ...) {
    itex_kmeans(iris, 2, features = {{ columns }}, ...)
  }
  fits <- list(
    fit_selection(Petal.Length:Petal.Width, supplementary = Species),
    fit_selection(starts_with("Petal"), supplementary = where(is.factor)),
    fit_selection(all_of(petals), supplementary = last_col()),
    fit_selection(petals, supplementary = 5),
    fit_selection(!c("Sepal.Length", "Sepal.Width"), supplementary = Species)
  )
  for (fit in fits) {
    expect_identical(fit$associations, expected$associations)
  }
  expect_data_error(fit_selection(c(Petal.Length, absent)), "absent")
  expect_data_error(fit_selection(starts_with("absent")), "feature")
  expect_data_error(itex_kmeans(iris, 2, weights = contains("Petal")), "got 2")
})

test_that("nominal, ordinal and cross take selections, also on a matrix", {
  fit <- itex_kmeans(as.matrix(mtcars), 2,
    features = c(mpg, cyl, gear), nominal = cyl, ordinal = ends_with("ear")
  )
  kinds <- with(tidy(fit, "treatment"), kind[role == "active"])
  expect_identical(kinds, c("number", "nominal", "ordered"))
  crossed <- itex_correspondence(mtcars,
    cross = c(cyl, gear), weights = 2 * carb, subset = hp > 90
  )
  counts <- xtabs(2 * carb ~ cyl + gear, mtcars, subset = hp > 90)
  expect_equal(crossed$scores, itex_correspondence(counts)$scores)
})

test_that("a predicate omits ids and columns that have another role", {
  data <- transform(make_two_groups(), id = 1:40, w = 1:2, z = 1:4, s = "a")
  fit <- itex_kmeans(data, 2,
    features = where(is.numeric), supplementary = z, weights = w
  )
  expect_named(fit$centroids, c("x", "y"))
  fit <- itex_kmeans(data[-3], 2,
    features = x:y, supplementary = where(is.numeric), weights = .data$w
  )
  expect_identical(fit$associations$role[2:3], c("active", "supplementary"))
})

test_that("weights, labels and outcomes are evaluated among the columns", {
  fit_weighted <- function(weights) {
    itex_explain(mtcars, hp > 100, features = mpg, weights = {{ weights }})
  }
  fit <- fit_weighted(wt / sum(wt))
  expected <- lm(mpg ~ 0 + I(hp > 100), mtcars, weights = wt / sum(wt))
  expect_equal(fit$centroids$mpg, unname(coef(expected)))
  expect_equal(fit_weighted(wt)$centroids, fit$centroids)
  fit <- itex_kmeans(mtcars, 2, features = mpg:hp)
  expect_equal(
    tidy(itex_compare_outcome(fit, mtcars, log(qsec)))$estimate,
    as.vector(tapply(log(mtcars$qsec), fit$labels, mean))
  )
})

test_that("subset slices rows and vectors, and keeps variable labels", {
  data <- tibble::as_tibble(iris[1:4])
  attr(data$Petal.Width, "label") <- "Width of the petal"
  is_kept <- replace(iris$Sepal.Width > 2.8, 1, NA)
  fit <- itex_explain(data, iris$Species, weights = 1:150, subset = is_kept)
  rows <- which(is_kept)
  expected <- lm(Petal.Width ~ 0 + Species, iris, rows, weights = 1:150)
  expect_equal(fit$centroids$Petal.Width, unname(coef(expected)))
  expect_output(print(fit), "Width of the petal")
  expect_true(all(tidy(fit, "typical")$member %in% rows))
  expect_identical(
    augment(fit, data)$.cluster, replace(iris$Species, -rows, NA)
  )
  expect_identical(augment(fit, data[rows, ])$.cluster, iris$Species[rows])
  expect_identical(nobs(itex_pca(iris, subset = Species != "setosa")), 100L)
  expect_identical(nobs(itex_pca(as.matrix(USArrests), subset = -1:-5)), 45L)
  expect_data_error(itex_pca(iris, subset = TRUE), "1 values")
  expect_data_error(itex_pca(iris, subset = 151), "rows that the data have")
})

test_that("a grouped tibble is fitted as a whole, with a warning", {
  rows <- unname(split(1:150, iris$Species))
  groups <- list2DF(list(Species = unique(iris$Species), .rows = rows))
  grouped <- tibble::new_tibble(iris, groups = groups, class = "grouped_df")
  expect_warning(
    fit <- itex_kmeans(grouped, 2), "grouped by Species",
    class = "mirkinstat_warning"
  )
  expect_same_fit(fit, itex_kmeans(iris, 2))
})
