# Functions and S3 methods that send a result's saved record to Python.

itex_get <- function(x, what, ...) {
  call_member(x, what, list(...))
}

call_member <- function(x, name, arguments) {
  check_result(x)
  value <- call_python(name, arguments, x)
  if (inherits(value, "itex_partition")) { # it has the rows of `x`
    value$call <- if (inherits(x, "itex_partition")) x[["call"]]
    attr(value, "row_keys") <- attr(x, "row_keys")
  }
  value
}

# Return the calling verb's arguments after `x`, evaluated among the columns.
collect_verb_arguments <- function() {
  parameters <- names(formals(sys.function(sys.parent())))
  arguments <- collect_arguments(parent.frame(), parameters[-1])
  resolve_column_options(arguments, arguments[["data"]])
}

predict.itex_result <- function(object, newdata = NULL, type = "class", ...,
                                new_data = NULL) {
  newdata <- get_new_data(newdata, new_data)
  if (!isTRUE(type %in% c("class", "prob"))) {
    raise_error(paste0(
      "type must be \"class\" or \"prob\"; got ", deparse1(type), "."
    ), data_error_class)
  }
  if (type == "prob" && !inherits(object, "itex_partition")) {
    raise_missing_field(object, "membership probabilities")
  }
  if (is.null(newdata)) {
    check_dots_empty()
    return(if (type == "prob") get_memberships(object) else fitted(object))
  }
  is_counts <- inherits(object, "itex_correspondence") && is.matrix(newdata)
  if (is_counts && is.null(colnames(newdata))) {
    colnames(newdata) <- rownames(object$loadings)[seq_len(ncol(newdata))]
  }
  member <- if (type == "prob") {
    "predict_proba"
  } else if ("loadings" %in% names(object)) {
    "transform"
  } else {
    "predict"
  }
  call_member(object, member, list(newdata, ...))
}

# A large fit has no such field, and Python expands its compact form.
get_memberships <- function(x) {
  if (is.null(x[["memberships"]])) itex_get(x, "memberships") else x$memberships
}

# Base R names the argument `newdata`, and tidymodels `new_data`.
get_new_data <- function(newdata, new_data) {
  if (!is.null(newdata) && !is.null(new_data)) {
    raise_error("Give newdata or new_data, not both.", data_error_class)
  }
  if (is.null(newdata)) new_data else newdata
}

itex_score_rows <- function(x, data) {
  itex_get(x, "score_rows", data = data)
}

itex_get_partition <- function(x, k = NULL) {
  itex_get(x, "get_partition", k = k)
}

cut.itex_hierarchy <- function(x, k, ...) {
  check_dots_empty()
  itex_get(x, "cut", k = k)
}

as.hclust.itex_hierarchy <- function(x, ...) {
  check_dots_empty()
  itex_get(x, "hclust")
}

itex_reconstruct <- function(x, ...) {
  itex_get(x, "reconstruct", ...)
}

itex_entity_contributions <- function(x, data, by_category = FALSE,
                                      weights = NULL) {
  arguments <- collect_verb_arguments()
  call_member(x, "entity_contributions", arguments)
}

itex_rename_clusters <- function(x, names) {
  itex_get(x, "rename_clusters", names = names)
}

itex_describe_methods <- function(x) {
  structure(itex_get(x, "describe_methods"),
    symbols = attr(x, "symbols"), class = c("itex_text", "character")
  )
}

itex_report <- function(x, path, ...) {
  itex_get(x, "write", path = path, ...)
  invisible(path)
}

itex_save <- function(x, path) {
  itex_get(x, "save", path = path)
  invisible(path)
}
