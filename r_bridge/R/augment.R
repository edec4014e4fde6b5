# augment, and the row keys that verify that its data are the fitted rows.
#
# A row's key is a linear combination of its standardised values. It identifies
# the row in any order of the data, at the cost of one number per row.

max_scale_sample_size <- 1000

augment.itex_result <- function(x, data = NULL, newdata = NULL, ...,
                                new_data = NULL) {
  check_dots_empty()
  newdata <- get_new_data(newdata, new_data)
  if (!is.null(newdata) && !is.null(data)) {
    raise_error("Give data or newdata, not both.", data_error_class)
  }
  assignments <- if (is.null(newdata)) {
    attr(x, "assignments")
  } else {
    predict_assignments(x, newdata)
  }
  if (is.null(assignments)) {
    raise_missing_field(x, "row assignments")
  }
  if (!is.null(data)) {
    data <- convert_to_frame(data)
    assignments <- match_assignments(x, data)
  } else if (!is.null(newdata)) {
    data <- convert_to_frame(newdata)
  } else {
    data <- assignments[0]
  }
  data[paste0(".", names(assignments))] <- assignments
  data
}

predict_assignments <- function(x, data) {
  names <- names(attr(x, "assignments"))
  if ("probability" %in% names) {
    return(itex_score_rows(x, data)[names])
  }
  predicted <- data.frame(stats::predict(x, data))
  stats::setNames(predicted, c(names, "cluster")[seq_along(predicted)])
}

# Return the assignments of the rows of `data`, which are NA outside a subset.
match_assignments <- function(x, data) {
  assignments <- attr(x, "assignments")
  indices <- match_row_keys(attr(x, "row_keys"), data, assignments)
  if (is.null(indices)) {
    indices <- match_row_names(data, assignments)
  }
  # A result from Python has no keys, but its classifier reproduces its labels.
  has_classifier <- inherits(x, "itex_partition") && x$method != "explain"
  if (is.null(indices) && is.null(attr(x, "row_keys")) && has_classifier) {
    return(predict_assignments(x, data))
  }
  if (is.null(indices)) {
    raise_error(paste0(
      "Cannot match the ", nrow(data), " rows of data to the ",
      nrow(assignments), " rows of the fit, by their values or their names. ",
      "Give new or changed rows as newdata. If data has the fitted rows in ",
      "their order, use cbind(data, augment(x))."
    ), data_error_class)
  }
  assignments[indices, , drop = FALSE]
}

match_row_keys <- function(row_keys, data, assignments) {
  if (is.null(row_keys) || !all(names(row_keys$codings) %in% names(data))) {
    return(NULL)
  }
  keys <- compute_row_keys(data, row_keys$codings)
  if (anyNA(keys)) {
    return(NULL)
  }
  fitted_keys <- row_keys$keys
  indices <- seq_along(fitted_keys)
  if (!is.null(row_keys$subset)) {
    if (identical(keys, fitted_keys[row_keys$subset])) {
      return(seq_along(keys))
    }
    indices <- match(indices, row_keys$subset)
  }
  if (identical(keys, fitted_keys)) {
    return(indices)
  }
  # Equal rows can have different assignments, as with a vector of labels.
  requested <- which(fitted_keys %in% keys)
  first <- match(fitted_keys[requested], fitted_keys)
  is_unambiguous <- isTRUE(all.equal(
    as.list(assignments[indices[requested], , drop = FALSE]),
    as.list(assignments[indices[first], , drop = FALSE])
  ))
  matches <- match(keys, fitted_keys)
  if (is_unambiguous && !anyNA(matches)) indices[matches]
}

# Row numbers do not identify rows, since sorting a tibble renumbers them.
match_row_names <- function(data, assignments) {
  names <- attr(data, "row.names")
  fitted_names <- attr(assignments, "row.names")
  is_named <- is.character(names) && !all(grepl("^[0-9.]+$", names))
  if (is_named && (all(names %in% fitted_names) ||
                     all(fitted_names %in% names))) {
    match(names, fitted_names)
  }
}

# Return the keys of all rows of `input`, of which `x` was fitted to `subset`.
build_row_keys <- function(x, input, subset) {
  has_treatment <- "treatment" %in% names(x$tables)
  row_count <- if (is.null(subset)) NROW(input) else length(subset)
  is_by_row <- (is.data.frame(input) || is.matrix(input)) &&
    identical(nrow(attr(x, "assignments")), row_count)
  if (!has_treatment && !is_by_row) {
    return(NULL)
  }
  data <- convert_to_frame(input)
  columns <- names(data)
  if (has_treatment) {
    columns <- intersect(columns, get_role_columns(x, c("active", "labels")))
  }
  if (length(columns)) {
    codings <- lapply(unclass(data)[columns], build_key_coding)
    keys <- compute_row_keys(data, codings)
    list(codings = codings, keys = keys, subset = subset)
  }
}

# Return the levels of a column, or the centre and scale of its numbers.
build_key_coding <- function(column) {
  values <- get_key_values(column)
  if (!is.numeric(values)) {
    return(list(levels = sort(as.character(unique(values)), method = "radix")))
  }
  sample <- utils::head(values, max_scale_sample_size)
  sample <- c(sample[is.finite(sample)], 0)
  centre <- sort(sample)[ceiling(length(sample) / 2)]
  deviations <- abs(sample[sample != centre] - centre)
  scale <- if (length(deviations)) stats::median(deviations) else 1
  list(centre = centre, scale = scale)
}

get_key_values <- function(column) {
  if (inherits(column, "POSIXlt")) {
    column <- as.POSIXct(column)
  }
  if (is.factor(column)) {
    column
  } else if (is.list(column)) {
    vapply(vctrs::vec_chop(column), function(x) toString(unlist(x)), "")
  } else if (is.character(column)) {
    as.vector(unclass(column))
  } else {
    as.double(unclass(column))
  }
}

# Only elementwise IEEE operations are used, so keys agree between platforms.
compute_row_keys <- function(data, codings) {
  keys <- numeric(nrow(data))
  for (index in seq_along(codings)) {
    coding <- codings[[index]]
    values <- get_key_values(data[[names(codings)[index]]])
    is_changed_type <- is.numeric(values) == is.null(coding$scale)
    if (is_changed_type || length(values) != length(keys)) {
      return(rep(NA_real_, length(keys)))
    }
    # Rationally independent coefficients keep rows of integer codes distinct.
    coefficient <- sqrt(index + pi)
    terms <- if (is.null(coding$scale)) {
      match(values, c(coding$levels, NA), 0) * coefficient
    } else {
      (values - coding$centre) * (coefficient / coding$scale)
    }
    if (anyNA(terms)) {
      terms[is.na(terms)] <- coefficient * pi
    }
    keys <- keys + terms
  }
  keys
}
