test_that("itex_setup rejects a bare package name", {
  expect_error(itex_setup("mirkinstat-by-name"), "must be a directory, a wheel")
  expect_error(itex_setup(), "itex_setup\\(source")
  expect_identical(resolve_pip_requirement("."), normalizePath("."))
  expect_identical(resolve_pip_requirement("file:///a"), "git+file:///a")
  expect_error(itex_setup(python = 3), "python must be one string; got 3")
})
