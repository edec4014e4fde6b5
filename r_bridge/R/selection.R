# Tidy evaluation: tidyselect for column options, data masking for row options.

# These select columns by a rule, so they omit ids and columns with other roles.
implicit_selectors <- c("everything", "where", "-", "!")
selection_helpers <- c(
  "all_of", "any_of", "contains", "ends_with", "everything", "last_col",
  "matches", "num_range", "one_of", "starts_with", "where"
)
selection_operators <- c("c", "(", ":", "-", "!", "&", "|")

# Return the values of the `parameters` that the call of `frame` supplied.
collect_arguments <- function(frame, parameters) {
  is_supplied <- function(name) !eval(call("missing", as.name(name)), frame)
  supplied <- Filter(is_supplied, parameters)
  quoted <- intersect(supplied, c(column_options, row_options))
  arguments <- mget(setdiff(supplied, quoted), frame)
  data <- arguments[[parameters[1]]]
  for (name in quoted) {
    if (is_formula(data)) { # the data frame then matched a later parameter
      data <- Find(is.data.frame, arguments, nomatch = data)
    }
    quosure <- eval(as.call(list(rlang::enquo, as.name(name))), frame)
    is_cell_weights <- name == "weights" && parameters[1] == "matrix"
    arguments[name] <- list(
      evaluate_option(name, quosure, if (!is_cell_weights) data)
    )
  }
  arguments[supplied]
}

# Return the column names that `quosure` selects in `data`, or else its value.
evaluate_option <- function(name, quosure, data) {
  if (length(dim(data)) != 2 || inherits(data, "table")) {
    return(rlang::eval_tidy(quosure))
  }
  columns <- get_column_names(data)
  expression <- rlang::quo_get_expr(quosure)
  column <- intersect(get_referenced_name(expression), columns)
  if (length(column) && name != "subset") {
    return(column)
  }
  is_selected <- if (name %in% column_options) {
    is_selection(quosure, columns)
  } else {
    rlang::is_call(expression, selection_helpers)
  }
  if (is_selected) {
    return(select_columns(name, quosure, data))
  }
  is_masked <- name %in% row_options &&
    any(all.vars(expression) %in% c(".data", columns))
  rlang::eval_tidy(quosure, if (is_masked) convert_to_frame(data))
}

# Return the name in `a`, `.data$a` or `.data[["a"]]`, and otherwise NULL.
get_referenced_name <- function(expression) {
  if (rlang::is_call(expression, c("$", "[[")) &&
        identical(expression[[2]], quote(.data))) {
    paste(expression[[3]])
  } else if (is.name(expression)) {
    as.character(expression)
  }
}

# Return whether `expression` needs tidyselect, as `c("a", "b")` does not.
is_selection <- function(expression, columns, environment = NULL) {
  if (rlang::is_quosure(expression)) {
    environment <- rlang::quo_get_env(expression)
    return(is_selection(rlang::quo_get_expr(expression), columns, environment))
  }
  if (is.name(expression)) {
    name <- as.character(expression)
    is_variable <- startsWith(name, "..") || exists(name, environment)
    return(name %in% columns || !is_variable)
  }
  if (!rlang::is_call(expression, selection_operators)) {
    is_pronoun <- !is.null(get_referenced_name(expression))
    return(is_pronoun || rlang::is_call(expression, selection_helpers))
  }
  operands <- as.list(expression)[-1]
  has_string_operand <- !rlang::is_call(expression, c("c", "(")) &&
    any(vapply(operands, is_string_literal, NA))
  has_string_operand ||
    any(vapply(operands, is_selection, NA, columns, environment))
}

is_string_literal <- function(expression) {
  is.character(expression) || rlang::is_call(expression, "c") &&
    any(vapply(as.list(expression)[-1], is_string_literal, NA))
}

select_columns <- function(name, quosure, data) {
  indices <- tryCatch(
    tidyselect::eval_select(
      quosure, convert_to_frame(data), allow_rename = FALSE
    ),
    error = function(error) {
      message <- paste0("Cannot select ", name, ": ", conditionMessage(error))
      raise_error(message, data_error_class)
    }
  )
  if (name %in% row_options && length(indices) != 1) {
    raise_error(paste0(
      name, " must select one column; got ", length(indices), "."
    ), data_error_class)
  }
  is_implicit <- name %in% column_options &&
    any(all.names(rlang::quo_squash(quosure)) %in% implicit_selectors)
  structure(names(indices), is_implicit = is_implicit)
}

# Return a data frame with the column names that Python gives to `data`.
convert_to_frame <- function(data) {
  if (is.data.frame(data)) {
    return(data)
  }
  if (is.list(data) && is.null(dim(data))) {
    return(list2DF(data))
  }
  as.data.frame.matrix(as.matrix(data))
}
