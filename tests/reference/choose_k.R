# Reference values for tests/test_choose_k.py. Run from this folder: Rscript choose_k.R
library(cluster)
set.seed(1)
x <- as.matrix(iris[1:4])
fit <- function(x, k) kmeans(x, k, iter.max = 100, nstart = if (identical(x, as.matrix(iris[1:4]))) 500 else 20)
width <- function(labels, x) mean(silhouette(labels, dist(x))[, "sil_width"])

ks <- 2:6
fits <- lapply(ks, function(k) fit(x, k))
gap <- clusGap(x, fit, K.max = 6, B = 500, d.power = 2, spaceH0 = "original", verbose = FALSE)$Tab
write.csv(data.frame(
  k = ks,
  within_scatter = sapply(fits, function(f) f$tot.withinss),
  silhouette = sapply(fits, function(f) width(f$cluster, x)),
  gap = gap[ks, "gap"],
  gap_error = gap[ks, "SE.sim"]
), "choose_k_iris.csv", row.names = FALSE)

# The species' silhouette with a cell missing in most rows, which dist() scales up for.
x[(7 * row(x) + 3 * col(x)) %% 5 == 0] <- NA
write.csv(
  data.frame(silhouette = width(as.integer(iris$Species), x)),
  "choose_k_gaps.csv", row.names = FALSE
)
