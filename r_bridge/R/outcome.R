# The comparison of an outcome between the clusters of a partition.

itex_compare_outcome <- function(x, data, outcome, event = NULL, weights = NULL,
                                 bch = TRUE) {
  arguments <- collect_verb_arguments()
  outcome <- arguments[["outcome"]]
  if (inherits(outcome, "Surv")) {
    if (attr(outcome, "type") != "right" || !is.null(arguments[["event"]])) {
      raise_error(
        "A Surv outcome must be right-censored, and event must then be NULL.",
        data_error_class
      )
    }
    arguments$event <- unname(unclass(outcome)[, "status"])
    arguments$outcome <- unname(unclass(outcome)[, "time"])
  }
  call_member(x, "compare_outcome", arguments)
}
