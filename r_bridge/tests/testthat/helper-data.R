skip_without_python <- function() {
  testthat::skip_if_not(itex_available(), "No Python is configured.")
}

# Two well-separated groups of 20 rows.
make_two_groups <- function() {
  noise <- sin(1:40)
  data.frame(x = rep(c(0, 10), each = 20) + noise, y = cos(1:40) + 1:40 %/% 21)
}

truth <- rep(1:2, each = 20)

expect_groups <- function(labels, expected = truth) {
  testthat::expect_identical(
    match(labels, unique(labels)), match(expected, unique(expected))
  )
}

expect_data_error <- function(code, pattern) {
  testthat::expect_error(code, pattern, class = "mirkinstat_data_error")
}

expect_note <- function(fit, pattern) {
  testthat::expect_match(paste(fit$notes, collapse = " "), pattern)
}

# Compare two results, apart from the R call and the keys of its input's rows.
expect_same_fit <- function(actual, expected) {
  drop_provenance <- function(fit) {
    fit$call <- NULL
    structure(fit, row_keys = NULL)
  }
  testthat::expect_identical(drop_provenance(actual), drop_provenance(expected))
}
