test_that("validate_cohort passes a second half and fails noise", {
  fit <- itex_kmeans(iris[c(TRUE, FALSE), 1:4], 2)
  cohort <- iris[c(FALSE, TRUE), 1:4]
  expect_true(itex_validate_cohort(fit, cohort)$is_replicated)
  set.seed(1)
  cohort[] <- lapply(cohort, function(x) rnorm(length(x), mean(x), sd(x)))
  result <- suppressWarnings(itex_validate_cohort(fit, cohort))
  expect_false(any(tidy(result)$verdict == "replicated"))
})

test_that("a short form predicts from its features and exports a scorer", {
  fit <- itex_kmeans(iris[1:4], 3)
  short_form <- itex_build_short_form(fit, iris, 2)
  expect_length(short_form$features, 2)
  labels <- predict(short_form, iris[unlist(short_form$features)])
  expect_gt(mean(labels == fit$labels), 0.9)
  path <- itex_export_scorer(short_form, tempfile(fileext = ".sql"))
  expect_true("FROM input_table" %in% readLines(path))
})

test_that("itex_report writes a Word document", {
  path <- itex_report(itex_kmeans(iris[1:4], 2), tempfile(fileext = ".docx"))
  expect_true("word/document.xml" %in% utils::unzip(path, list = TRUE)$Name)
})
