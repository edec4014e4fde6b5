skip_without_python()

iris <- unique(iris) # the map draws equal rows once
fit <- itex_kmeans(iris, 3, supplementary = Species)

# Return the lines of the uncompressed PDF that `code` draws.
draw_pdf <- function(code) {
  path <- tempfile(fileext = ".pdf")
  pdf(path, compress = FALSE, useKerning = FALSE)
  tryCatch(code, finally = dev.off())
  readLines(path)
}

count_matches <- function(lines, text) {
  sum(grepl(text, lines, fixed = TRUE, useBytes = TRUE))
}

test_that("plot draws paths and text, and restores the margins", {
  lines <- draw_pdf({
    margins <- par("mar")
    plot(fit, names = c("First", "Second", "\u03b1"))
    plot(fit, "map")
    expect_identical(par("mar"), margins)
  })
  expect_identical(count_matches(lines, "/Subtype /Image"), 0L)
  expect_identical(count_matches(lines, "(Second) Tj"), 1L)
  expect_gt(sum(lines == "f"), nrow(iris)) # a filled marker per row
})

test_that("plot embeds an image with its first row on top", {
  halves <- itex_spatial_hierarchy(rbind(matrix(0, 4, 4), matrix(9, 4, 4)), 2)
  image <- itex_get(halves, "drawing", inches = c(4, 3))$images[[1]]
  red <- bitwAnd(as.vector(unclass(image)), 255L) # in row-major order
  expect_lt(red[length(red) %/% 4], red[length(red) %/% 4 * 3])
  expect_gt(count_matches(draw_pdf(plot(halves)), "/Subtype /Image"), 0)
})

test_that("a partition's ggplots show its values", {
  get_layer <- function(figure, index) {
    ggplot2::layer_data(ggplot2::autoplot(fit, figure), index)
  }
  sizes <- as.vector(table(get_layer("map", 1)$group))
  expect_identical(sizes, as.vector(table(fit$labels)))
  bars <- get_layer("contributions", 2)
  expect_equal(sum(bars$xmax - bars$xmin), glance(fit)$share)
  cells <- get_layer("profile", 2)
  expect_true(all(sprintf("%.2f", fit$centroids$Sepal.Length) %in% cells$label))
  expect_data_error(ggplot2::autoplot(fit, "scree"), "profile, map")
})

test_that("the scree plot and the dendrogram show shares of the scatter", {
  variances <- prcomp(USArrests, scale. = TRUE)$sdev^2
  scree <- ggplot2::autoplot(itex_pca(USArrests, 4, scale = "std"), "scree")
  expect_equal(ggplot2::layer_data(scree)$y, variances / 4)
  tree <- itex_divisive(USArrests, 4)
  joins <- ggplot2::layer_data(ggplot2::autoplot(tree), 2)
  expect_equal(sort(unique(-joins$x)), sort(tidy(tree)$share))
})

test_that("every ggplot renders in a PDF without a warning", {
  survival <- itex_compare_outcome(fit, iris, 1:149, 1:149 %% 2)
  results <- list(
    profile = fit, map = fit, contributions = fit, outcome = survival,
    outcome = itex_compare_outcome(fit, iris, Species),
    biplot = itex_pca(iris, 2, supplementary = Species),
    biplot = itex_pca(USArrests, 1),
    map = itex_correspondence(occupationalStatus, 2),
    dendrogram = itex_similarity_hierarchy(dist(USArrests), 3)
  )
  for (index in seq_along(results)) {
    plot <- ggplot2::autoplot(results[[index]], names(results)[index])
    expect_silent(draw_pdf(print(plot + ggplot2::theme_minimal())))
  }
})
