skip_without_python()

test_that("missing values of every type are counted, and every row is kept", {
  data <- transform(make_two_groups(),
    count = truth * 3L, flag = truth == 1, word = c("a", "b")[truth],
    kind = factor(truth), day = as.Date("2020-01-01") + truth * 100
  )
  for (column in seq_along(data)) {
    data[column, column] <- NA
  }
  fit <- itex_cluster(data, 2)
  expect_groups(fit$labels)
  expect_equal(tidy(fit, "treatment")$missing, rep(1, 7))
  expect_equal(sort(fit$centroids$count), c(3, 6))
  profile <- subset(tidy(fit, "profile", wide = TRUE), statistic == "mean")
  expect_equal(
    round(profile$Total[profile$feature == "day"]),
    round(as.numeric(mean(data$day, na.rm = TRUE)))
  )
  expect_equal(
    sort(as.Date(fit$centroids$day)), as.Date("2020-01-01") + c(100, 200)
  )
})

test_that("an all-missing row has no label", {
  data <- make_two_groups()
  data[7, ] <- NA
  fit <- itex_cluster(data, 2)
  expect_identical(which(is.na(fit$labels)), 7L)
  expect_identical(which(is.na(augment(fit, data)$.cluster)), 7L)
})

test_that("constant, empty and id columns are not features", {
  data <- transform(make_two_groups(),
    same = 1, empty = NA, id = 1:40, serial = as.numeric(101:140),
    name = paste("row", 1:40), kind = factor(truth, 1:3, c("a", "b", "spare"))
  )
  fit <- itex_cluster(data, 2)
  expect_named(fit$centroids, c("x", "y", "kind"))
  for (name in c("same", "empty", "spare")) {
    expect_note(fit, name)
  }
})

test_that("logicals and two-level text give the same result", {
  flags <- transform(make_two_groups(), z = 1:40 %% 3 == 0)
  words <- transform(flags, z = ifelse(z, "yes", "no"))
  expect_equal(
    itex_cluster(flags, 2)$contributions, itex_cluster(words, 2)$contributions
  )
})

test_that("an ordered factor is ranked by its levels, not alphabetically", {
  ranks <- rep(1:3, length.out = 40)
  data <- make_two_groups()
  data$z <- ordered(ranks, 1:3, c("lo", "mid", "hi"))
  fit <- itex_explain(data, ranks)
  expect_identical(fit$centroids$z, c("lo", "mid", "hi"))
  expect_equal(fit$associations["z", "eta2"], 1)
})

test_that("extreme magnitudes keep full precision", {
  data <- make_two_groups()
  expect_groups(itex_cluster(1e9 + data / 1000, 2)$labels)
  expect_groups(itex_cluster(data * 1e200, 2)$labels)
})

test_that("a factor with 5,000 levels is transferred", {
  data <- data.frame(x = rep(0:1, 5000), town = factor(rep(1:5000, each = 2)))
  expect_groups(itex_cluster(data, 2)$labels, data$x)
})

test_that("errors name the cause, with 1-based row numbers", {
  data <- make_two_groups()
  expect_data_error(itex_cluster(data, weights = c(-1, 2:40)), "row 1\\b")
  expect_data_error(itex_cluster(cbind(data, data["y"])), "'y'")
  expect_data_error(itex_cluster(data, scale = "stdd"), "Did you mean 'std'")
  expect_data_error(itex_cluster(data, k = 2.5), "2.5")
  expect_data_error(itex_cluster(data[1, ]), "row")
  expect_data_error(itex_cluster(data[0, ]), "row")
  data$x[12] <- Inf
  expect_data_error(itex_cluster(data), "'x'.*row 12\\b")
  expect_data_error(itex_cluster(as.list(data)), "'x'.*row 12\\b")
  expect_data_error(itex_box_clusters(unname(as.matrix(data))), "row '12'")
  expect_data_error(itex_spatial_hierarchy(as.matrix(data)), "\\[12, 1\\]")
})

test_that("typical members have 1-based row numbers", {
  data <- make_two_groups()["x"]
  members <- tidy(itex_explain(data, truth), "typical")$member
  expect_identical(members[1], which.min(abs(data$x - mean(data$x[1:20]))))
  rownames(data) <- 0:39
  zero_based <- tidy(itex_explain(data, truth), "typical")$member
  expect_identical(zero_based, as.character(members - 1))
})

test_that("an outlier is reported by row and does not change the clusters", {
  data <- make_two_groups()
  data$y[3] <- 999999
  fit <- itex_cluster(data, 2)
  expect_groups(fit$labels)
  expect_note(fit, "999999 in row 3\\b")
})

test_that("input order is ignored, and degenerate shapes are handled", {
  data <- make_two_groups()
  fit <- itex_cluster(data, 2)
  reversed <- itex_cluster(data[40:1, 2:1], 2)
  expect_identical(rev(unname(reversed$labels)), fit$labels)
  expect_identical(itex_cluster(data[rep(1, 9), ])$k, 1L)
  expect_data_error(itex_cluster(data[rep(1:2, 9), ], 3), "distinct")
  wide <- outer(c(0, 0, 9, 9), 1:9) + 1:4 / 3
  expect_groups(itex_kmeans(wide, 2)$labels, c(1, 1, 2, 2))
  answers <- data.frame(a = c("y", "n")[truth], b = c("n", "y")[truth])
  expect_groups(itex_kmeans(answers, 2)$labels)
})

test_that("long vectors are transferred exactly and not modified", {
  data <- data.frame(x = c(NA, sin(2:20000)), y = as.numeric(1:20000) %% 7)
  data$time <- as.POSIXlt(as.POSIXct("2020-01-01", "UTC") + data$y * 3600)
  before <- serialize(data, NULL)
  groups <- rep(1:2, 10000)
  fit <- itex_explain(data, groups, weights = as.numeric(1:20000))
  odd <- which(groups == 1)
  expected <- weighted.mean(data$x[odd], odd, na.rm = TRUE)
  expect_equal(fit$centroids$x[1], expected)
  expect_identical(serialize(data, NULL), before)
})

test_that("labelled columns lose their missing codes, and predict row by row", {
  make_labelled <- function(x, labels, ...) {
    structure(x, labels = labels, class = "haven_labelled", ...)
  }
  make_survey <- function(rows) {
    list2DF(list(
      scale = make_labelled(c(1:10, 1:10 + 10, 21:39 / 2, 99)[rows],
        c(low = 1, refused = 99),
        na_range = c(90, 99)
      ),
      answer = make_labelled(c(9, 3, truth[-1:-2])[rows],
        c(no = 1, yes = 2, refused = 9),
        na_values = 9
      )
    ))
  }
  fit <- itex_kmeans(make_survey(1:40), 2)
  expect_equal(tidy(fit, "treatment")$missing, c(1, 1))
  expect_setequal(fit$centroids$answer, c("no", "yes"))
  expect_note(fit, "categories of 'answer'.*declared missing")
  expect_warning(label <- predict(fit, make_survey(1)), "usable.*'answer'")
  expect_identical(label, fit$labels[1])
  expect_identical(predict(fit, make_survey(2)), fit$labels[2])
})

test_that("logicals show as TRUE and FALSE", {
  data <- transform(make_two_groups(), high = truth == 2, odd = 1:40 %% 2 == 1)
  fits <- list(
    itex_kmeans(data, 2), itex_pca(data, 2), itex_divisive(data, 2),
    itex_explain(data, "high"), itex_explain(data, truth == 2),
    itex_correspondence(data, 1, cross = c("high", "odd")),
    itex_compare(data$high, data$odd)
  )
  for (fit in fits) {
    output <- paste(capture.output(print(fit), fit$tables), collapse = " ")
    expect_match(output, "TRUE")
    expect_false(grepl("True|False", output))
  }
})

test_that("predict takes one row, other column orders and unseen levels", {
  data <- transform(make_two_groups(), kind = factor(truth))
  fit <- itex_cluster(data, 2)
  expect_identical(predict(fit, rev(data)), fit$labels)
  expect_identical(unname(predict(fit, data[30, ])), fit$labels[30])
  novel <- data.frame(x = 10, y = NA, kind = "novel")
  expect_warning(
    label <- predict(fit, novel), "novel", class = "mirkinstat_warning"
  ) |> expect_warning("without a usable value in data: 'y', 'kind'")
  expect_identical(label, fit$labels[30])
})

test_that("non-ASCII names are preserved", {
  data <- make_two_groups()
  dimnames(data) <- list(paste0("\u00fc", 1:40), c("\u6570", "a b$"))
  fit <- itex_cluster(data, 2)
  expect_named(fit$centroids, names(data))
  expect_named(fit$labels, rownames(data))
})

test_that("empty rows and margins of a table are dropped and named", {
  counts <- table(factor(mtcars$cyl, c(4, 5, 6, 8)), mtcars$gear)
  fit <- itex_correspondence(addmargins(counts))
  expect_identical(rownames(fit$scores), c("4", "6", "8"))
  expect_note(fit, "Sum")
})

test_that("a similarity matrix is aligned by its labels", {
  similarities <- cor(mtcars)
  expect_equal(
    itex_additive_clusters(similarities[, 11:1], 2)$intensities,
    itex_additive_clusters(similarities, 2)$intensities
  )
})

test_that("variable labels, scales and ordinal apply", {
  points <- c(Never = 1, Sometimes = 2, Always = 3, Refused = 9)
  data <- list2DF(list(
    q1 = structure(rep(c(1, 2, 3, 9), 5),
      labels = points, label = "Sport", class = "haven_labelled"
    ),
    size = rep(c("S", "M", "L", "S"), 5)
  ))
  fit <- itex_kmeans(data, 2,
    ordinal = list(size = c("S", "M", "L")), variable_labels = c(size = "Shirt")
  )
  treatment <- tidy(fit, "treatment")
  expect_equal(treatment$variable_label, c("Sport", "Shirt"))
  expect_equal(treatment$kind, c("ordered", "ordered"))
  expect_equal(treatment$missing, c(5, 0))
  data$q1 <- as.vector(unclass(data$q1))
  expect_identical(predict(fit, data), fit$labels)
})
