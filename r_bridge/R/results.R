# Base R's generics for a result.

print.itex_result <- function(x, ...) {
  check_dots_empty()
  declare_symbols(x)
  writeLines(attr(x, "text")$plain)
  invisible(x)
}

summary.itex_result <- function(object, ...) {
  check_dots_empty()
  table_names <- unique(c(names(object$tables)[1], "decomposition"))
  drop_long_text_columns <- function(table) {
    has_long_text <- function(values) {
      is.character(values) && any(nchar(values) > 40, na.rm = TRUE)
    }
    table[c(TRUE, !vapply(table[-1], has_long_text, NA))]
  }
  tables <- lapply(object$tables[table_names], drop_long_text_columns)
  parts <- list(result = object, tables = tables)
  structure(parts, class = "summary.itex_result")
}

print.summary.itex_result <- function(x, digits = 3, ...) {
  check_dots_empty()
  print(x$result)
  for (name in names(x$tables)) {
    writeLines(paste0("\n", name, ":"))
    print(x$tables[[name]], digits = digits, row.names = FALSE)
  }
  names <- list_table_names(x$result)
  tables <- paste0("Tables for tidy(): ", toString(names), ".")
  writeLines(c("", strwrap(tables)))
  invisible(x)
}

raise_missing_field <- function(x, description) {
  raise_error(
    paste0("A result of ", x$method, " has no ", description, "."),
    data_error_class
  )
}

fitted.itex_result <- function(object, ...) {
  check_dots_empty()
  values <- object[[if ("loadings" %in% names(object)) "scores" else "labels"]]
  if (is.null(values)) {
    raise_missing_field(object, "fitted labels or scores")
  }
  values
}

nobs.itex_result <- function(object, ...) {
  check_dots_empty("use.fallback")
  rows <- attr(object, "assignments")
  if (is.null(rows)) {
    raise_missing_field(object, "row assignments to count")
  }
  sum(rowSums(!is.na(rows)) > 0)
}

glance.itex_result <- function(x, ...) {
  check_dots_empty()
  x$statistics
}

# A formula is applied to the active features, as in update(fit, ~ . - age).
update.itex_result <- function(object, formula = NULL, ..., evaluate = TRUE) {
  call <- object[["call"]]
  if (is.null(call)) {
    raise_missing_field(object, "stored call: it was not fitted in R")
  }
  changes <- match.call(expand.dots = FALSE)$...
  if (!all(nzchar(rlang::names2(changes)))) {
    raise_error("Arguments of update must be named.", data_error_class)
  }
  if (!is.null(formula)) {
    call$features <- update_features(object, formula)
  }
  for (name in names(changes)) {
    call[name] <- list(changes[[name]])
  }
  if (evaluate) eval(call, parent.frame()) else call
}

update_features <- function(x, formula) {
  is_valid <- is_formula(formula) &&
    (length(formula) == 2 || identical(formula[[2]], quote(.)))
  if (!is_valid) {
    raise_error(paste(
      "formula must edit the features, as in ~ . - age.",
      "Other arguments of update must be named."
    ), data_error_class)
  }
  features <- rlang::syms(get_role_columns(x, "active"))
  sum <- Reduce(function(left, right) call("+", left, right), features)
  right_side <- formula[c(1, length(formula))]
  as.call(as.list(stats::update.formula(call("~", sum), right_side)))
}

get_role_columns <- function(x, roles) {
  treatment <- x$tables[["treatment"]]
  as.character(treatment[[1]][treatment$role %in% roles])
}
