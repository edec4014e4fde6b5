# A partition in new data: validation, short forms and exported scorers.

itex_validate_cohort <- function(x, data, weights = NULL) {
  arguments <- collect_verb_arguments()
  call_member(x, "validate_cohort", arguments)
}

itex_build_short_form <- function(x, data, feature_count = NULL,
                                  weights = NULL) {
  arguments <- collect_verb_arguments()
  call_member(x, "build_short_form", arguments)
}

itex_export_scorer <- function(x, path, row_count = NULL) {
  itex_get(x, "export_scorer", path = path, row_count = row_count)
  invisible(path)
}
