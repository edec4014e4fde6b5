# Bootstrap Jaccard scores of K-Means on raw iris, by falling cluster size.
# Run from the project's root: Rscript tests/reference/clusterboot.R
set.seed(1)
scores <- do.call(rbind, lapply(c(3, 5), function(k) {
  found <- fpc::clusterboot(
    iris[1:4], B = 500, clustermethod = fpc::kmeansCBI, krange = k, runs = 20, count = FALSE
  )
  size <- tabulate(found$partition)
  data.frame(k = k, size = size, jaccard = round(found$bootmean, 4))[order(-size), ]
}))
write.csv(scores, "tests/reference/clusterboot.csv", row.names = FALSE)
