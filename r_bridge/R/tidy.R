# A result's tables, reshaped to one observation per row.

# The name of the value column of each table that has a column per component.
component_values <- c(
  loadings = "loading", correlations = "correlation", categories = "score",
  determination = "determination"
)

tidy.itex_result <- function(x, table = names(x$tables)[1], ..., wide = FALSE) {
  check_dots_empty()
  if (!isTRUE(table %in% list_table_names(x))) {
    raise_error(paste0(
      "There is no table '", toString(table), "'. Choose from: ",
      toString(list_table_names(x)), "."
    ), data_error_class)
  }
  declare_symbols(x)
  if (table == "v_tests") {
    return(bind_v_tests(x$tables))
  }
  if (wide) x$tables[[table]] else lengthen_table(x, table)
}

as.data.frame.itex_result <- function(x, row.names = NULL, optional = FALSE, # nolint: object_name_linter, line_length_linter.
                                      ...) {
  check_dots_empty(c("stringsAsFactors", "check.names", "fix.empty.names"))
  as.data.frame(tidy.itex_result(x), row.names, optional)
}

list_table_names <- function(x) {
  c(names(x$tables), if (inherits(x, "itex_partition")) "v_tests")
}

lengthen_table <- function(x, name) {
  table <- x$tables[[name]]
  if (inherits(x, "itex_partition") && name == "profile") {
    # Three key columns precede a column per cluster and one for all rows.
    pivot_columns(table, 3 + seq_len(x$k), "cluster", "value", levels(x$labels))
  } else if (name == "contributions" && "treatment" %in% names(x$tables)) {
    pivot_columns(table, seq_along(table)[-1], "feature", "contribution")
  } else if (identical(x$method, "pca") && name %in% names(component_values)) {
    columns <- utils::tail(seq_along(table), x$k)
    value_name <- component_values[[name]]
    long <- pivot_columns(table, columns, "component", value_name)
    long$component <- as.integer(long$component)
    long
  } else {
    table
  }
}

# Stack the `columns`. Their names are a factor if `levels` is given.
pivot_columns <- function(table, columns, key_name, value_name, levels = NULL) {
  rows <- rep(seq_len(nrow(table)), each = length(columns))
  keys <- if (is.null(levels)) names(table)[columns] else factor(levels, levels)
  stacked <- list(rep(keys, nrow(table)), as.vector(t(table[columns])))
  names(stacked) <- c(key_name, value_name)
  others <- lapply(table[-columns], `[`, rows)
  list2DF(append(others, stacked, columns[1] - 1))
}

# Return the means and the shares of levels by cluster and descending v-test.
bind_v_tests <- function(tables) {
  build_rows <- function(table, level, value, overall) {
    if (!is.null(table)) {
      data.frame(
        table[c("cluster", "feature")], level = level, role = table$role,
        value = table[[value]], overall = table[[overall]], table["v_test"]
      )
    }
  }
  levels <- tables[["categories"]]
  rows <- rbind(
    build_rows(tables[["means"]], NA_character_, "mean", "overall_mean"),
    build_rows(levels, levels$level, "share_in_cluster", "overall_share")
  )
  rows <- rows[order(rows$cluster, -rows$v_test), ]
  rownames(rows) <- NULL
  rows
}
