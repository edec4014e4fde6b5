# Conversion of formulas, column indices and model objects to plain arguments.

column_options <- c("features", "supplementary", "nominal", "ordinal", "cross")
row_options <- c("labels", "weights", "subset", "outcome", "event")

# The body of every generated wrapper. Python supplies the defaults.
run_method <- function(name) {
  frame <- parent.frame()
  wrapper <- sys.function(sys.parent())
  call <- match.call(wrapper, sys.call(sys.parent()), envir = parent.frame(2))
  parameters <- names(formals(wrapper))
  input_name <- parameters[1]
  arguments <- collect_arguments(frame, parameters)
  if (input_name == "data") {
    resolved <- resolve_model_formula(arguments, parameters)
    call <- normalise_call(call, arguments, resolved)
    arguments <- resolved
  }
  input <- arguments[[input_name]]
  check_input_class(input)
  arguments <- resolve_column_options(arguments, input)
  arguments <- lapply(arguments, extract_cluster_labels)
  indices <- resolve_subset(arguments[["subset"]], input)
  value <- call_python(name, apply_subset(arguments, input_name, indices))
  if (inherits(value, "itex_result") && name != "load") {
    value$call <- call
    attr(value, "row_keys") <- build_row_keys(value, input, indices)
  }
  value
}

check_input_class <- function(input) {
  if (inherits(input, c("survey.design", "svyrep.design"))) {
    raise_error(paste(
      "Give the design's data frame, with weights = weights(design,",
      "\"sampling\"). Strata and sampling units are not used."
    ), data_error_class)
  }
  if (inherits(input, "grouped_df")) {
    groups <- setdiff(names(attr(input, "groups")), ".rows")
    raise_warning(paste0(
      "The data are grouped by ", toString(groups), ", but one model is ",
      "fitted to all rows, with the grouping columns as ordinary columns. ",
      "Call ungroup() first, or group_map() for a model per group."
    ))
  }
}

# Name the data and the formula's sides in `call`, so that update() can edit it.
normalise_call <- function(call, arguments, resolved) {
  if (is_formula(arguments$data)) {
    call$data <- call[[names(Filter(is.data.frame, arguments))[1]]]
  }
  for (name in setdiff(names(arguments), names(resolved))) {
    call[[name]] <- NULL
  }
  for (name in names(Filter(is_formula, resolved))) {
    if (!identical(resolved[[name]], arguments[[name]])) {
      call[[name]] <- as.call(as.list(resolved[[name]])) # no environment
    }
  }
  call
}

extract_cluster_labels <- function(x) {
  if (inherits(x, "kmeans")) {
    x$cluster
  } else if (inherits(x, "partition")) {
    x$clustering
  } else if (inherits(x, "Mclust")) {
    x$classification
  } else if (inherits(x, "itex_result") && !is.null(x[["labels"]])) {
    x$labels
  } else {
    x
  }
}

is_formula <- function(x) inherits(x, "formula")

# In f(y ~ a + b, data), the formula and the data match the wrong parameters.
resolve_model_formula <- function(arguments, parameters) {
  formulas <- names(Filter(is_formula, arguments))
  one_sided <- formulas[lengths(arguments[formulas]) == 2]
  options <- intersect(one_sided, c(column_options, "weights", "labels"))
  parameter <- setdiff(formulas, options)[1]
  if (is.na(parameter)) {
    return(arguments)
  }
  model <- arguments[[parameter]]
  if (parameter == "data") {
    parameter <- names(Filter(is.data.frame, arguments))[1]
    if (is.na(parameter)) {
      raise_error("A formula needs a data frame as data.", data_error_class)
    }
    arguments$data <- arguments[[parameter]]
  }
  arguments[[parameter]] <- NULL
  arguments$features <- model[c(1, length(model))]
  if (length(model) == 3) {
    role <- if ("labels" %in% parameters) "labels" else "supplementary"
    if (!is.null(arguments[[role]])) {
      raise_error(
        paste("Give", role, "or a left-hand side, not both."), data_error_class
      )
    }
    arguments[[role]] <- model[-3]
  }
  arguments
}

# Convert selections, formulas, column indices and masks to column names.
resolve_column_options <- function(arguments, data) {
  if (length(dim(data)) != 2) {
    return(arguments)
  }
  columns <- get_column_names(data)
  is_implicit <- is_implicit_selection(arguments[["features"]])
  assigned <- NULL
  # An implicit selection comes last, since it means the columns with no role.
  roles <- c(
    "labels", "weights", if (!is_implicit) "features", "supplementary",
    "features", "cross"
  )
  for (option in intersect(c(roles, column_options), names(arguments))) {
    is_columns <- option %in% column_options
    excluded <- if (option %in% roles) assigned
    value <- resolve_column_names(
      arguments[[option]], columns, excluded, is_columns
    )
    is_names <- is.character(value) && (is_columns || length(value) == 1)
    if (is_names && option %in% roles) {
      assigned <- c(assigned, value)
    }
    arguments[option] <- list(value)
  }
  if (is_implicit && "data" %in% names(arguments)) {
    arguments <- drop_unselected_columns(arguments, columns, assigned)
  }
  arguments
}

get_column_names <- function(data) colnames(data, do.NULL = FALSE, prefix = "V")

is_implicit_selection <- function(value) {
  is_formula(value) && "." %in% all.vars(value) ||
    isTRUE(attr(value, "is_implicit"))
}

resolve_column_names <- function(value, columns, excluded, is_columns) {
  if (is_formula(value)) {
    get_formula_columns(value, setdiff(columns, excluded), columns)
  } else if (is_implicit_selection(value)) {
    setdiff(value, excluded)
  } else if (is_columns && (is.numeric(value) || is.logical(value))) {
    get_indexed_columns(value, columns)
  } else {
    value
  }
}

# Expanding a dot or a predicate into explicit `features` would include ids.
drop_unselected_columns <- function(arguments, columns, assigned) {
  if (!length(arguments$features) || !all(arguments$features %in% columns)) {
    return(arguments)
  }
  is_kept <- columns %in% assigned
  colnames(arguments$data) <- columns
  if (is.matrix(arguments$data)) {
    arguments$data <- arguments$data[, is_kept, drop = FALSE]
  } else {
    class(arguments$data) <- "data.frame"
    arguments$data[!is_kept] <- NULL
  }
  for (option in c("nominal", "ordinal")) {
    if (is.character(arguments[[option]])) {
      arguments[[option]] <- setdiff(arguments[[option]], columns[!is_kept])
    }
  }
  arguments$features <- NULL
  arguments
}

get_formula_columns <- function(formula, unassigned, columns) {
  unknown <- setdiff(all.vars(formula[[length(formula)]]), c(".", columns))
  if (length(unknown)) {
    return(unknown) # even after a minus: Python suggests the closest name
  }
  dot <- list2DF(sapply(unassigned, function(x) logical(), simplify = FALSE))
  terms <- stats::terms(formula[c(1, length(formula))], data = dot)
  terms <- lapply(attr(terms, "term.labels"), str2lang)
  for (term in Filter(Negate(is.name), terms)) {
    raise_error(paste0(
      "A formula selects columns, but ", deparse1(term), " is not a column. ",
      "Add it to the data first."
    ), data_error_class)
  }
  vapply(terms, as.character, "")
}

get_indexed_columns <- function(indices, columns) {
  if (anyNA(columns[indices])) {
    raise_error(paste0(
      "There is no column number ", max(seq_along(indices), indices),
      ": the data have ", length(columns), " columns."
    ), data_error_class)
  }
  columns[indices]
}
