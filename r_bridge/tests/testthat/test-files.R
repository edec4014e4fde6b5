skip_without_python()

test_that("factors and variable labels survive a round trip through SPSS", {
  data <- data.frame(
    mass = structure(c(1.5, NA, 3), label = "Body mass"),
    grade = ordered(c("c", "b", "c"), c("b", "a", "c"))
  )
  path <- tempfile(fileext = ".sav")
  expect_invisible(itex_write_table(data, path))
  actual <- itex_read_table(path)
  expect_equal(actual$mass, data$mass)
  expect_equal(levels(actual$grade), c("b", "a", "c"))
  expect_equal(as.character(actual$grade), c("c", "b", "c"))
})

test_that("a haven-labelled column keeps its codes", {
  codes <- c(yes = 10, no = 20, Refused = 99)
  data <- data.frame(x = 1:3)
  data$q <- structure(c(20, 99, 10), labels = codes, class = "haven_labelled")
  path <- tempfile(fileext = ".dta")
  itex_write_table(data, path)
  expect_equal(attr(itex_read_table(path)$q, "labels"), codes)
})
