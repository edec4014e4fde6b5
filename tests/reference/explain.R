# Writes explain.json. Run from the repository root: Rscript tests/reference/explain.R
suppressMessages({library(FactoMineR); library(survey)})
penguins <- read.csv("mirkinstat/datasets/penguins.csv", stringsAsFactors = TRUE,
                     na.strings = c("", "NA"))
complete <- na.omit(penguins)
measures <- c("bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g")

described <- catdes(complete, which(names(complete) == "species"), proba = 1)
by_species <- function(tables) lapply(tables, as.data.frame)

welch <- sapply(measures, function(v) oneway.test(penguins[[v]] ~ penguins$species)$p.value)
pearson <- sapply(c("island", "sex"), function(v) {
  chisq.test(penguins$species, penguins[[v]])$p.value
})
unadjusted <- c(welch, pearson)

complete$noise <- (seq_len(nrow(complete)) * 37) %% 101
complete$w <- 1 + (seq_len(nrow(complete)) * 7) %% 5
design <- svydesign(~1, weights = ~w, data = complete)
gentoo <- subset(design, species == "Gentoo")

jsonlite::write_json(list(
  quanti = by_species(described$quanti),
  category = by_species(described$category),
  unadjusted = as.list(unadjusted),
  holm = as.list(p.adjust(unadjusted, "holm")),
  survey = list(
    gentoo_mass = unname(coef(svymean(~body_mass_g, gentoo))),
    gentoo_mass_sd = sqrt(unname(coef(svyvar(~body_mass_g, gentoo)))),
    noise = regTermTest(svyglm(noise ~ species, design), ~species)$p[1],
    sex = unname(svychisq(~ species + sex, design)$p.value)
  )
), "tests/reference/explain.json", digits = NA, auto_unbox = TRUE)
