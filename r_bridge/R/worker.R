# The Python child process: start, message exchange and termination.
#
# A message is a serialized node in a file of the worker's private directory.
# R announces a request with one byte on the worker's standard input, and polls
# for the reply file, which keeps the wait interruptible. Base R starts the
# process because processx replaces the SIGCHLD handler that mclapply relies on.

# Keyed by R's process id. A forked child keeps its parent's entry unused, so
# that the garbage collector does not close the inherited pipe.
workers <- new.env(parent = emptyenv())

min_poll_seconds <- 0.0005
max_poll_seconds <- 0.02
exit_status_timeout_seconds <- 1
max_log_lines <- 30

is_windows <- function() .Platform$OS.type == "windows"

get_process_key <- function() as.character(Sys.getpid())

# Return this process's running worker, starting one if necessary.
get_worker <- function() {
  worker <- workers[[get_process_key()]]
  is_usable <- !is.null(worker) && is_pipe_open(worker) &&
    is_worker_running(worker)
  if (!is_usable) {
    replace_worker(NULL)
    worker <- replace_worker(start_worker(get_configured_python()))
  }
  worker
}

# Stop this process's worker, and register and return `worker` instead.
replace_worker <- function(worker) {
  previous <- workers[[get_process_key()]]
  if (!is.null(previous)) {
    stop_worker(previous)
  }
  workers[[get_process_key()]] <- worker
  worker
}

.onUnload <- function(libpath) { # nolint: object_name_linter.
  replace_worker(NULL)
}

# Return a worker that has imported mirkinstat in the interpreter `python`.
start_worker <- function(python) {
  force(python)
  worker <- new.env(parent = emptyenv())
  worker$directory <- tempfile("mirkinstat-", tempdir(check = TRUE))
  worker$owner <- get_process_key()
  worker$log_offset <- 0
  dir.create(worker$directory, mode = "0700")
  on.exit(if (is.null(worker$pid)) stop_worker(worker))
  command <- build_start_command(python, worker$directory)
  worker$pipe <- without_library_path(pipe(command, "wb"))
  if (!wait_for_file(worker, "pid")) {
    raise_error(paste0(
      "Cannot start mirkinstat in ", python, ": ", describe_exit(worker), "\n",
      setup_instructions
    ), worker_error_class)
  }
  worker$pid <- as.integer(readLines(get_worker_path(worker, "pid")))
  worker
}

build_start_command <- function(python, directory) {
  launcher <- if (is_windows()) "start.cmd" else "start.sh"
  scripts <- system.file("worker", c(launcher, "main.py"),
    package = "mirkinstat", mustWork = TRUE
  )
  paths <- c(scripts[1], python, scripts[2], directory)
  words <- if (is_windows()) {
    c("cmd /c call", shQuote(chartr("/", "\\", paths), "cmd"))
  } else {
    c("exec sh", shQuote(paths))
  }
  paste(c(words, Sys.getpid()), collapse = " ")
}

# R's library path can make Python load the shared libraries of another Python.
without_library_path <- function(code) {
  names <- c("LD_LIBRARY_PATH", "DYLD_FALLBACK_LIBRARY_PATH")
  values <- Sys.getenv(names)
  values <- values[nzchar(values)]
  if (length(values)) {
    Sys.unsetenv(names(values))
    on.exit(do.call(Sys.setenv, as.list(values)))
  }
  code
}

# SIGKILL, because compiled kernels do not check for other signals.
stop_worker <- function(worker) {
  if (worker$owner != get_process_key()) {
    return() # a forked child is unwinding its parent's call
  }
  if (!is.null(worker$pid) && is_worker_running(worker)) {
    signal <- if (is_windows()) tools::SIGTERM else tools::SIGKILL
    tools::pskill(worker$pid, signal)
    wait_for_exit_status(worker)
  }
  if (is_pipe_open(worker)) {
    try(suppressWarnings(close(worker$pipe)), silent = TRUE)
  }
  worker$pipe <- NULL
  unlink(worker$directory, recursive = TRUE)
}

get_worker_path <- function(worker, name) file.path(worker$directory, name)

# After closeAllConnections(), the pipe's number may identify another file.
is_pipe_open <- function(worker) {
  isTRUE(worker$pipe %in% getAllConnections()) && identical(
    attr(getConnection(worker$pipe), "conn_id"), attr(worker$pipe, "conn_id")
  )
}

# psnice() is NA for a process id that does not exist, on every platform.
is_worker_running <- function(worker) {
  dir.exists(worker$directory) &&
    !file.exists(get_worker_path(worker, "status")) &&
    (is.null(worker$pid) || !is.na(tools::psnice(worker$pid)))
}

# Return TRUE once the file `name` exists, or FALSE if the worker exits first.
wait_for_file <- function(worker, name) {
  path <- get_worker_path(worker, name)
  poll_seconds <- min_poll_seconds
  while (!file.exists(path)) {
    if (!is_worker_running(worker)) {
      return(FALSE)
    }
    Sys.sleep(poll_seconds)
    poll_seconds <- min(poll_seconds * 1.05, max_poll_seconds)
  }
  TRUE
}

# Return the worker's exit status, or NA if its launcher records none.
wait_for_exit_status <- function(worker) {
  path <- get_worker_path(worker, "status")
  deadline <- Sys.time() + exit_status_timeout_seconds
  while (!file.exists(path)) {
    if (!dir.exists(worker$directory) || Sys.time() > deadline) {
      return(NA)
    }
    Sys.sleep(max_poll_seconds)
  }
  as.integer(readLines(path))
}

# Send `request` and return the decoded reply. `...` is passed to encode().
exchange_messages <- function(worker, request, ...) {
  node <- encode(request, ...)
  force(worker) # a start-up error must precede the exit handler
  # From here until the reply is read, any exit leaves the protocol out of step.
  is_complete <- FALSE
  on.exit(if (!is_complete) stop_worker(worker))
  if (is_pipe_open(worker) && is_worker_running(worker)) {
    write_node(node, get_worker_path(worker, "request"))
    # A write error means that the worker has exited, which is reported below.
    try(silent = TRUE, {
      writeBin(as.raw(1), worker$pipe)
      flush(worker$pipe)
    })
  }
  if (!wait_for_file(worker, "reply")) {
    raise_error(paste0(
      "The Python worker stopped during the call: ", describe_exit(worker),
      "\nThe next call starts a new worker."
    ), worker_error_class)
  }
  path <- get_worker_path(worker, "reply")
  reply <- readRDS(path)
  unlink(path)
  is_complete <- TRUE
  output <- read_new_output(worker)
  if (length(output)) {
    message(paste(output, collapse = "\n"))
  }
  decode(reply)
}

write_node <- function(node, path) {
  connection <- file(path, "wb")
  on.exit(close(connection))
  serialize(node, connection, version = 2)
}

# Return the lines that the worker has printed since the previous read.
read_new_output <- function(worker) {
  path <- get_worker_path(worker, "log")
  size <- file.size(path)
  if (is.na(size) || size <= worker$log_offset) {
    return(character())
  }
  bytes <- readBin(path, "raw", size)[(worker$log_offset + 1):size]
  worker$log_offset <- size
  text <- iconv(rawToChar(bytes[bytes != 0]), "UTF-8", "UTF-8", sub = "byte")
  strsplit(text, "\r?\n")[[1]]
}

# Return the exit status or signal, followed by the worker's last output.
describe_exit <- function(worker) {
  status <- wait_for_exit_status(worker)
  cause <- if (is.na(status)) {
    "the process was terminated."
  } else if (!is_windows() && status == 128 + tools::SIGKILL) {
    "the process was killed by signal 9, possibly for lack of memory."
  } else if (!is_windows() && status > 128) {
    paste0("the process was killed by signal ", status - 128, ".")
  } else {
    paste0("the process exited with status ", status, ".")
  }
  output <- utils::tail(read_new_output(worker), max_log_lines)
  paste(c(cause, output), collapse = "\n")
}
