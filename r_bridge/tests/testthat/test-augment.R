skip_without_python()

states <- tibble::as_tibble(USArrests, rownames = "state")
rows <- order(states$Murder)

test_that("augment matches sorted, filtered and repeated rows by value", {
  groups <- rep(1:2, 25)
  fits <- list(
    itex_kmeans(states, 2), itex_explain(states, groups), itex_pca(states, 2),
    itex_divisive(states, 3), itex_box_clusters(states[-1], 1)
  )
  for (fit in fits) {
    expected <- augment(fit)
    for (indices in list(1:50, rows, c(7, 7, 3))) {
      actual <- augment(fit, transform(states[indices, ], added = 1))
      expect_equal(
        as.list(actual[names(expected)]),
        as.list(expected[indices, , drop = FALSE])
      )
    }
  }
})

test_that("row keys distinguish missing values, categories and scales", {
  data <- expand.grid(
    number = c(1e9, 1e9 + 0.001, NA), huge = c(1e200, -1e200),
    text = c("a", "NA", NA), day = as.Date("2020-01-01") + 0:1,
    flag = c(TRUE, FALSE, NA), stringsAsFactors = FALSE
  )
  labels <- seq_len(nrow(data)) %% 5
  reversed <- tibble::as_tibble(data[rev(seq_along(labels)), ])
  reversed$text <- factor(reversed$text)
  actual <- augment(itex_explain(data, labels), reversed)
  expect_s3_class(actual, "tbl_df")
  expect_identical(actual$.cluster, factor(rev(labels)))
})

test_that("augment refuses rows that it cannot verify", {
  fit <- itex_kmeans(states, 2)
  changed <- transform(states, Murder = replace(Murder, 9, 0))
  expect_data_error(augment(fit, changed), "Cannot match.*newdata")
  expect_data_error(augment(fit, states["state"]), "Cannot match")
  scaled <- itex_kmeans(scale(states[-1]), 2)
  renumbered <- as.data.frame(states[rows, ])[50:1, ]
  expect_data_error(augment(scaled, renumbered), "cbind")
  duplicates <- tibble::tibble(x = c(1, 1, 2, 2.5, 3, 3.5))
  fit <- itex_explain(duplicates, rep(1:2, 3))
  expect_identical(augment(fit, duplicates)$.cluster, fit$labels)
  expect_data_error(augment(fit, duplicates[6:1, ]), "Cannot match")
})

test_that("a loaded partition, which has no row keys, predicts", {
  fit <- itex_kmeans(states, 2)
  loaded <- itex_load(itex_save(fit, tempfile()))
  expect_identical(augment(loaded, states[rows, ])$.cluster, fit$labels[rows])
})

test_that("row names identify rows whose values differ from the fitted ones", {
  fit <- itex_kmeans(scale(USArrests), 2)
  expect_identical(
    augment(fit, USArrests[rows, ])$.cluster, unname(fit$labels[rows])
  )
})

test_that("new rows get the same cluster and probability as fitted rows", {
  fit <- itex_kmeans(states, 2)
  actual <- augment(fit, new_data = states[rows, ])
  expect_named(actual, c(names(states), ".cluster", ".probability"))
  expect_equal(actual, augment(fit, states[rows, ]), tolerance = 1e-6)
  expect_data_error(augment(fit, states, states), "not both")
})
