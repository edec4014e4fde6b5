# Calls to Python, callbacks from it, and the conditions that they signal.

data_error_class <- "mirkinstat_data_error"
worker_error_class <- "mirkinstat_worker_error"

# Call the Python function `name`, or the member `name` of `result` if given.
call_python <- function(name, arguments, result = NULL, worker = get_worker()) {
  request <- list(
    type = "call", name = name, arguments = arguments, result = result,
    working_directory = getwd()
  )
  callbacks <- list()
  register_callback <- function(callback) {
    callbacks[[length(callbacks) + 1]] <<- callback
    encode_bytes(length(callbacks))
  }
  reply <- exchange_messages(worker, request, register_callback)
  # An interrupt or a jump out of a callback leaves Python waiting for a value.
  on.exit(if (reply$type == "callback") stop_worker(worker))
  callback_error <- NULL
  while (reply$type == "callback") {
    response <- tryCatch(
      {
        value <- do.call(callbacks[[reply$index]], reply$arguments)
        list(type = "return", value = value)
      },
      error = function(error) {
        callback_error <<- error
        list(type = "error")
      }
    )
    reply <- exchange_messages(worker, response, register_callback)
  }
  for (text in reply$warnings) {
    raise_warning(text)
  }
  if (!is.null(callback_error)) {
    stop(callback_error)
  }
  if (reply$type == "error") {
    raise_error(reply$message, reply$class)
  }
  declare_symbols(if (is.null(result)) reply$value else result)
  reply$value
}

raise_error <- function(message, class = NULL) {
  stop(errorCondition(message, class = c(class, "mirkinstat_error")))
}

raise_warning <- function(message) {
  warning(warningCondition(message, class = "mirkinstat_warning"))
}

check_result <- function(x) {
  if (!inherits(x, "itex_result")) {
    raise_error(paste0(
      "x must be the result of an itex_* function; got ", class(x)[1], "."
    ))
  }
}

# Raise an error if the calling method has an argument in its dots, apart from
# the `allowed` names that base R passes to every method of the generic.
check_dots_empty <- function(allowed = NULL) {
  frame <- parent.frame()
  names <- rlang::names2(eval(quote(substitute(...())), frame))
  for (name in setdiff(names, allowed)) {
    parameters <- setdiff(names(formals(sys.function(sys.parent()))), "...")
    raise_error(paste0(
      if (nzchar(name)) paste0("Argument '", name, "'") else "An argument",
      " is not used. The arguments are: ", toString(parameters), "."
    ), data_error_class)
  }
}
