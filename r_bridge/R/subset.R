# The argument `subset`.

# Return the indices of the rows of `data` that `subset` selects, or NULL.
resolve_subset <- function(subset, data) {
  if (is.null(subset)) {
    return(NULL)
  }
  if (!is.data.frame(data) && !is.matrix(data)) {
    raise_error("subset needs a data frame or a matrix.", data_error_class)
  }
  if (is.logical(subset)) {
    if (length(subset) != nrow(data)) {
      raise_error(paste0(
        "subset has ", length(subset), " values, but the data have ",
        nrow(data), " rows."
      ), data_error_class)
    }
    return(which(unname(subset)))
  }
  indices <- if (is.character(subset)) {
    match(subset, rownames(data))
  } else if (is.numeric(subset)) {
    seq_len(nrow(data))[subset]
  }
  if (is.null(indices) || anyNA(indices)) {
    raise_error(paste(
      "subset must be a logical vector, or indices or names of rows that the",
      "data have."
    ), data_error_class)
  }
  indices
}

# Slice the input and each vector that has a value per row. Rows keep their
# original numbers and columns their attributes, such as haven's labels.
apply_subset <- function(arguments, input_name, indices) {
  arguments[["subset"]] <- NULL
  if (is.null(indices)) {
    return(arguments)
  }
  input <- arguments[[input_name]]
  for (name in intersect(row_options, names(arguments))) {
    value <- arguments[[name]]
    if (is.null(dim(value)) && length(value) == nrow(input)) {
      is_named <- !is.null(names(value)) &&
        setequal(names(value), rownames(input))
      rows <- if (is_named) rownames(input)[indices] else indices
      arguments[[name]] <- vctrs::vec_slice(value, rows)
    }
  }
  if (is.data.frame(input)) {
    class(input) <- "data.frame"
    row_names <- attr(input, "row.names")[indices]
    input <- structure(vctrs::vec_slice(input, indices), row.names = row_names)
  } else {
    rownames(input) <- rownames(input, do.NULL = FALSE, prefix = "")
    input <- input[indices, , drop = FALSE]
  }
  arguments[[input_name]] <- input
  arguments
}
