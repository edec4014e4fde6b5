# Writes visits.sas7bdat. Run from this directory: Rscript visits.R
visits <- data.frame(
  weight = structure(c(61.5, 80.25), label = "Body weight"),
  day = as.Date(c("2024-02-01", "1959-12-31"))
)
haven::write_sas(visits, "visits.sas7bdat")
