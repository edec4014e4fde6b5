skip_without_python()

cells <- rbind(c(8, 8, 0), c(8, 2, 2))

select_high <- function(residual) residual > max(residual) / 2

test_that("a callback can make calls that have callbacks", {
  select_after_nested_call <- function(residual) {
    nested <- itex_extract(residual, select_high, 1)
    expect_equal(nested$intensities, max(residual), ignore_attr = TRUE)
    expect_data_error(itex_cluster(iris, scale = "absent"), "absent")
    select_high(residual)
  }
  expect_same_fit(
    itex_extract(cells, select_after_nested_call, 2),
    itex_extract(cells, select_high, 2)
  )
})

test_that("an error in a callback keeps the worker", {
  pid <- get_worker()$pid
  expect_error(itex_extract(cells, function(x) stop("Failed.")), "Failed")
  expect_data_error(itex_cluster(globalenv()), "type 'environment'")
  expect_identical(get_worker()$pid, pid)
})

test_that("calls work after a jump out of a callback", {
  caught <- tryCatch(
    itex_extract(cells, function(residual) warning("Jump.")),
    warning = conditionMessage
  )
  expect_identical(caught, "Jump.")
  expect_equal(itex_extract(cells, select_high, 2)$intensities, c(8, 2))
})

test_that("relative paths follow R's working directory", {
  fit <- itex_extract(cells, k = 1)
  dir.create(directory <- tempfile())
  previous <- setwd(directory)
  on.exit(setwd(previous))
  itex_save(fit, "fit.json")
  expect_identical(list.files(directory), "fit.json")
})

test_that("itex_stop ends the worker and closes its pipe", {
  worker <- get_worker()
  itex_stop()
  expect_false(is_worker_running(worker))
  expect_false("pipe" %in% showConnections()[, "class"])
})
