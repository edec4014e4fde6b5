skip_without_python()

fit <- itex_kmeans(iris, 3, supplementary = "Species")

test_that("tidy and glance agree with the labels", {
  expect_equal(tidy(fit)$size, as.vector(table(fit$labels)))
  expect_identical(glance(fit)$k, 3L)
  expect_identical(fitted(fit), fit$labels)
  expect_identical(as.data.frame(fit)$cluster, factor(1:3))
  expect_data_error(tidy(fit, "absent"), "Choose from: clusters")
  expect_output(print(summary(fit)), "3 clusters.*Residual")
})

test_that("a result round-trips through saveRDS and itex_save", {
  path <- tempfile(fileext = ".rds")
  saveRDS(fit, path)
  expect_identical(predict(readRDS(path), iris), fit$labels)
  expect_same_fit(itex_load(itex_save(fit, tempfile())), fit)
})

test_that("reports take their options", {
  path <- tempfile(fileext = ".html")
  itex_report(fit, path, title = "Irises", names = c("2" = "Second"))
  page <- paste(readLines(path, encoding = "UTF-8"), collapse = "")
  expect_match(page, "Irises.*Second")
  expect_no_match(page, "Cluster 2")
  expect_output(print(itex_table(fit, names = c("P", "Q", "Rho"))), "Rho")
  expect_data_error(itex_report(fit, path, titel = "x"), "Did you mean 'title'")
})

test_that("cells' contributions add up to their cluster's", {
  cells <- itex_entity_contributions(fit, iris)
  expect_equal(rowsum(cells, fit$labels), fit$contributions, ignore_attr = TRUE)
})

test_that("components agree with prcomp, and predict gives scores", {
  components <- itex_pca(USArrests, 2, scale = "std")
  expected <- prcomp(USArrests, scale. = TRUE)$x[, 1:2]
  expect_equal(abs(as.matrix(components$scores)), abs(expected),
    ignore_attr = TRUE
  )
  expect_equal(predict(components, USArrests), components$scores)
})

test_that("a hierarchy cuts as its hclust does, and reconstructs means", {
  tree <- itex_divisive(USArrests, 5)
  converted <- as.hclust(tree)
  expect_identical(converted$labels, rownames(USArrests))
  expect_identical(order.dendrogram(as.dendrogram(converted)), converted$order)
  for (k in 2:5) {
    expect_groups(cut(tree, k), cutree(converted, k))
  }
  expect_equal(
    itex_reconstruct(tree, k = 2)$Murder, ave(USArrests$Murder, cut(tree, 2))
  )
})

test_that("nobs counts the rows that have an observed feature", {
  data <- make_two_groups()
  data[1, ] <- NA
  data$x[2] <- NA
  for (method in list(itex_kmeans, itex_pca, itex_divisive)) {
    expect_identical(nobs(method(data, 2)), 39L)
  }
  expect_identical(nobs(itex_correspondence(occupationalStatus, 2)), 8L)
  expect_data_error(nobs(itex_compare(truth, truth)), "no row assignments")
})

test_that("an image keeps its orientation", {
  halves <- rbind(matrix(0, 4, 4), matrix(9, 4, 4))
  fit <- itex_spatial_hierarchy(halves, 2)
  expect_identical(dim(fit$labels), dim(halves))
  expect_groups(as.vector(fit$labels), as.vector(halves))
  expect_equal(augment(fit)$.fitted, as.vector(halves))
  image <- volcano[1:8, 1:4]
  expect_equal(itex_reconstruct(itex_spatial_hierarchy(image, 32)), image)
})

test_that("compare counts as table does", {
  reference <- itex_compare(fit, iris$Species)$confusion
  expect_equal(as.matrix(reference), unclass(table(fit$labels, iris$Species)),
    ignore_attr = TRUE
  )
})

test_that("every verb refuses an argument that it does not use", {
  tree <- itex_divisive(USArrests, 3)
  verbs <- list(
    print, summary, tidy, glance, augment, fitted, nobs, as.data.frame, predict,
    plot, ggplot2::autoplot, itex_table, as.hclust, itex_reconstruct,
    function(x, ...) cut(x, 2, ...),
    function(x, ...) predict(x, USArrests, ...),
    function(x, ...) print(summary(x), ...),
    function(x, ...) itex_report(x, tempfile(fileext = ".md"), ...)
  )
  for (verb in verbs) {
    expect_data_error(verb(tree, unknown = 1), "'unknown'")
  }
  expect_data_error(glance(fit, 2), "An argument is not used")
  expect_data_error(itex_get(fit, "k", 2), "takes no arguments")
  expect_identical(data.frame(fit), tidy(fit))
})

test_that("predict takes new_data, and gives probabilities", {
  expect_identical(predict(fit, new_data = iris[1:3, ]), fit$labels[1:3])
  expect_data_error(predict(fit, iris, new_data = iris), "not both")
  expect_data_error(predict(fit, type = "response"), "got \"response\"")
  expect_data_error(predict(itex_pca(iris), type = "prob"), "no membership")
  mixture <- itex_fit_mixture(iris[1:4], 3, covariance = "tied")
  probabilities <- predict(mixture, iris, type = "prob")
  expect_named(probabilities, levels(mixture$labels))
  expect_equal(unname(rowSums(probabilities)), rep(1, 150))
  expect_identical(max.col(probabilities, "first"), as.integer(mixture$labels))
  expect_equal(predict(mixture, type = "prob"), probabilities, tolerance = 1e-6)
  scores <- itex_score_rows(mixture, iris)
  expect_identical(scores$cluster, mixture$labels)
  expect_identical(levels(scores$second_cluster), levels(mixture$labels))
  expect_equal(scores$probability, do.call(pmax, probabilities),
    tolerance = 1e-6
  )
  # The parameters are 2 shares, 12 means and 10 covariances.
  expect_equal(mixture$bic, 24 * log(150) - 2 * mixture$log_likelihood)
})

test_that("tidy gives a row per value", {
  profile <- subset(tidy(fit, "profile"), statistic == "mean")
  means <- subset(profile, feature == "Petal.Width")
  expected <- tapply(iris$Petal.Width, fit$labels, mean)
  expect_equal(means$value, as.vector(expected))
  expect_identical(means$cluster, factor(1:3))
  expect_equal(means$Total, rep(mean(iris$Petal.Width), 3))
  cells <- xtabs(contribution ~ cluster + feature, tidy(fit, "contributions"))
  expected <- as.matrix(fit$contributions)
  expect_equal(cells[, colnames(expected)], expected, ignore_attr = TRUE)
  expect_identical(tidy(fit, "profile", wide = TRUE), fit$tables$profile)
  components <- itex_pca(USArrests, 2)
  loadings <- subset(tidy(components, "loadings"), component == 2)
  expect_equal(loadings$loading, components$loadings[[2]])
})

test_that("update edits the stored call", {
  expected <- itex_kmeans(iris, 2, supplementary = "Species")
  expect_identical(update(fit, k = 2), expected)
  expect_same_fit(update(fit, supplementary = NULL), itex_kmeans(iris, 3))
  reduced <- update(fit, ~ . - Sepal.Width)
  expect_named(reduced$centroids, names(iris)[c(1, 3, 4)])
  from_formula <- itex_divisive(~ Murder + Rape, USArrests)
  expect_same_fit(
    update(from_formula, k = 3),
    itex_divisive(USArrests, 3, features = c(Murder, Rape))
  )
  named <- itex_rename_clusters(fit, c("a", "b", "c"))
  expect_identical(getCall(named), fit$call)
  expect_data_error(update(fit, 2), "must be named")
})

test_that("an exploration gives partitions that augment its data", {
  solutions <- itex_explore_clusters(iris[1:4], 2:3, model = "kmeans")
  expect_identical(tidy(solutions)$k, 2:3)
  partition <- itex_get_partition(solutions, 2)
  expect_identical(
    augment(partition, iris[150:1, ])$.cluster, rev(partition$labels)
  )
})

test_that("the citation has a year and the version", {
  entry <- citation("mirkinstat")[[1]]
  expect_match(entry$year, "^[0-9]{4}$")
  expect_match(entry$note, format(packageVersion("mirkinstat")), fixed = TRUE)
})
