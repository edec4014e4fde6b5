# The encoding of R objects for Python, shared by the worker and by rpy2.
#
# An object is encoded as a node, list(type, payload, attributes), of strings,
# raw vectors and lists only, which preserves every kind of NA. Python sources
# this file without the package, so it depends on base R only.

encoded_attributes <- c(
  "names", "dim", "dimnames", "class", "levels", "tzone", "units", "labels",
  "label", "na_values", "na_range", "notes"
)

# `encode_closure` returns the payload of a function.
encode <- function(x, encode_closure = reject_type) {
  x <- simplify_object(x)
  type <- typeof(x)
  payload <- switch(type,
    "NULL" = raw(),
    raw = as.vector(unclass(x)),
    logical = ,
    integer = ,
    double = encode_bytes(x),
    character = encode_text(x),
    list = lapply(unname(unclass(x)), encode, encode_closure),
    closure = encode_closure(x),
    reject_type(x)
  )
  attributes <- attributes(x)
  attributes <- attributes[intersect(encoded_attributes, names(attributes))]
  if (is.data.frame(x)) {
    attributes$row.names <- .row_names_info(x, 0L)
  }
  list(type, payload, lapply(attributes, encode))
}

reject_type <- function(x) {
  stop(errorCondition(
    paste0("An object of type '", typeof(x), "' cannot be passed to Python."),
    class = c("mirkinstat_data_error", "mirkinstat_error")
  ))
}

decode <- function(node) {
  type <- node[[1]]
  payload <- node[[2]]
  x <- switch(type,
    "NULL" = return(NULL),
    raw = payload,
    logical = ,
    integer = decode_bytes(payload, type, 4),
    double = decode_bytes(payload, type, 8),
    character = decode_text(payload),
    list = lapply(payload, decode)
  )
  if (length(node[[3]])) {
    attributes(x) <- lapply(node[[3]], decode)
  }
  x
}

# Convert classes with a special storage layout to plain vectors and matrices.
simplify_object <- function(x) {
  if (inherits(x, "dist")) {
    structure(as.matrix(x), class = "dist")
  } else if (inherits(x, c("Matrix", "ftable"))) {
    as.matrix(x)
  } else if (inherits(x, "POSIXlt")) {
    as.POSIXct(x)
  } else if (inherits(x, "itex_result")) {
    attr(x, "record")
  } else {
    x
  }
}

encode_bytes <- function(x) {
  if (!is.null(attributes(x))) {
    attributes(x) <- NULL
  }
  writeBin(x, raw(), endian = "little", useBytes = TRUE)
}

decode_bytes <- function(bytes, type, size) {
  readBin(bytes, type, length(bytes) / size, endian = "little")
}

# Return the distinct strings, NUL-terminated, and each element's index in them.
encode_text <- function(x) {
  attributes(x) <- NULL
  distinct <- unique(x[!is.na(x)])
  list(encode_bytes(enc2utf8(distinct)), encode_bytes(match(x, distinct)))
}

decode_text <- function(payload) {
  distinct <- readBin(payload[[1]], "character", sum(payload[[1]] == 0))
  Encoding(distinct) <- "UTF-8"
  distinct[decode_bytes(payload[[2]], "integer", 4)]
}
