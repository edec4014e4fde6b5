# Write the vignette's SPSS file, and the built vignette that inst/doc ships:
# R CMD INSTALL installs a vignette from there, but does not build one.
#
# With the package installed, run Rscript r_bridge/tools/build_vignette.R from
# the repository's root.

penguins <- mirkinstat::itex_example("penguins")
variable_labels <- c(
  species = "Species", island = "Island", bill_length_mm = "Bill length (mm)",
  bill_depth_mm = "Bill depth (mm)", flipper_length_mm = "Flipper length (mm)",
  body_mass_g = "Body mass (g)", sex = "Sex"
)
for (name in names(variable_labels)) {
  column <- utils::type.convert(as.vector(penguins[[name]]), as.is = FALSE)
  penguins[[name]] <- structure(column, label = variable_labels[[name]])
}
data_path <- "r_bridge/inst/extdata/penguins.sav"
if (!file.exists(data_path)) { # its header has a time stamp
  haven::write_sav(penguins, data_path)
  stop("Wrote ", data_path, ". Install the package again, and rerun.")
}

source_path <- "r_bridge/vignettes/mirkinstat.Rmd"
invisible(file.copy(source_path, "r_bridge/inst/doc", overwrite = TRUE))
rmarkdown::render("r_bridge/inst/doc/mirkinstat.Rmd", quiet = TRUE)
