# Writes famd.csv: FactoMineR's FAMD of the complete penguins, unweighted and weighted.
# Run from the project's root: Rscript tests/reference/famd.R
penguins <- na.omit(read.csv("mirkinstat/datasets/penguins.csv", na.strings = c("", "NA"),
                             stringsAsFactors = TRUE))
rownames(penguins) <- NULL

values <- function(case, weights) {
  fit <- FactoMineR::FAMD(penguins, ncp = 3, row.w = weights, sup.var = c(1, 4), graph = FALSE)
  parts <- list(
    variance = t(fit$eig[, 1]),
    scores = fit$ind$coord[1:5, ],
    entity_percent = fit$ind$contrib[1:5, ],
    feature_percent = fit$var$contrib,
    correlations = rbind(fit$quanti.var$coord, fit$quanti.sup$coord),
    categories = rbind(fit$quali.var$coord, fit$quali.sup$coord)
  )
  do.call(rbind, lapply(names(parts), function(part) {
    cells <- parts[[part]]
    data.frame(case, part, row = if (is.null(rownames(cells))) "all" else rownames(cells),
               c1 = cells[, 1], c2 = cells[, 2], c3 = cells[, 3])
  }))
}

weights <- 1 + (seq_len(nrow(penguins)) - 1) %% 4 / 2
write.csv(rbind(values("plain", NULL), values("weighted", weights)), "tests/reference/famd.csv",
          row.names = FALSE)
