# Installing the Python package and selecting its interpreter.

setup_instructions <- paste0(
  "Run itex_setup(source = \"<directory or git URL of mirkinstat>\") once, or ",
  "itex_setup(python = \"<a Python that has mirkinstat>\")."
)

itex_setup <- function(source = NULL, python = NULL) {
  if (is.null(source) && is.null(python)) {
    raise_error(paste("source or python is required.", setup_instructions))
  }
  check_optional_string(source, "source")
  check_optional_string(python, "python")
  if (!is.null(source)) {
    requirement <- resolve_pip_requirement(source)
    python <- install_python_package(requirement, python)
  }
  python <- find_python(python)
  check_python_package(python)
  config_path <- get_config_path()
  dir.create(dirname(config_path), showWarnings = FALSE, recursive = TRUE)
  writeLines(python, config_path)
  replace_worker(NULL)
  message("mirkinstat will use ", python, ".")
  override <- Sys.getenv("MIRKINSTAT_PYTHON")
  if (nzchar(override) && override != python) {
    message("MIRKINSTAT_PYTHON=", override, " overrides that while it is set.")
  }
  invisible(python)
}

itex_available <- function() {
  !is.null(tryCatch(get_worker(), mirkinstat_error = function(error) NULL))
}

itex_stop <- function() {
  invisible(replace_worker(NULL))
}

check_optional_string <- function(value, name) {
  is_string <- is.character(value) && length(value) == 1 && !is.na(value)
  if (!is.null(value) && !is_string) {
    raise_error(paste0(name, " must be one string; got ", deparse1(value), "."))
  }
}

# Fit a small model in a temporary worker, which also exercises numba.
check_python_package <- function(python) {
  worker <- start_worker(python)
  on.exit(stop_worker(worker))
  arguments <- list(data = data.frame(x = c(0.1, 0.2, 0.4, 9.1, 9.3)), k = 2)
  tryCatch(
    call_python("kmeans", arguments, worker = worker),
    mirkinstat_error = function(error) {
      raise_error(paste0(
        "A test call of itex_kmeans failed in ", python, ": ",
        conditionMessage(error)
      ), worker_error_class)
    }
  )
}

get_config_path <- function() {
  file.path(tools::R_user_dir("mirkinstat", "config"), "python")
}

get_configured_python <- function() {
  override <- Sys.getenv("MIRKINSTAT_PYTHON")
  if (nzchar(override)) {
    return(find_python(override, " (from MIRKINSTAT_PYTHON)"))
  }
  if (!file.exists(get_config_path())) {
    raise_error(paste("No Python is configured.", setup_instructions))
  }
  find_python(readLines(get_config_path())[1])
}

# pip would resolve a bare name on PyPI, where it may be an unrelated package.
resolve_pip_requirement <- function(source) {
  if (file.exists(source)) {
    return(normalizePath(source))
  }
  if (!grepl("^(git\\+)?(https|ssh|file)://", source)) {
    raise_error(paste0(
      "source must be a directory, a wheel or a git URL; got '", source, "'."
    ))
  }
  paste0("git+", sub("^git\\+", "", source))
}

# Return the interpreter of the virtual environment that received `requirement`.
install_python_package <- function(requirement, python) {
  if (is.null(python)) {
    candidates <- c("python3.15", if (is_windows()) "python" else "python3")
    python <- candidates[if (nzchar(Sys.which(candidates[1]))) 1 else 2]
  }
  python <- find_python(python)
  version_check <- paste(
    "import sys;",
    "sys.exit(sys.version.split()[0] if sys.version_info < (3, 15) else 0)"
  )
  run_python(
    python, c("-c", version_check),
    paste0("python must be Python 3.15 or later; ", python, " reports:")
  )
  replace_worker(NULL)
  directory <- file.path(tools::R_user_dir("mirkinstat", "data"), "venv")
  # --clear, because an existing environment may link to another interpreter.
  run_python(
    python, c("-m", "venv", "--clear", directory),
    paste0(python, " cannot create a virtual environment in ", directory, ":")
  )
  venv_python <- file.path(
    directory, if (is_windows()) "Scripts/python.exe" else "bin/python"
  )
  run_python(
    venv_python, c("-m", "pip", "install", "--quiet", requirement),
    paste0("pip cannot install ", requirement, ":")
  )
  venv_python
}

# Only the directory is resolved: a virtual environment's python is a symlink.
find_python <- function(name, origin = "") {
  path <- unname(Sys.which(path.expand(name)))
  if (!nzchar(path)) {
    raise_error(paste0(
      "There is no Python at '", name, "'", origin, ". ", setup_instructions
    ))
  }
  file.path(normalizePath(dirname(path)), basename(path))
}

run_python <- function(python, arguments, error_message) {
  output <- suppressWarnings(without_library_path(
    system2(python, shQuote(c("-E", arguments)), stdout = TRUE, stderr = TRUE)
  ))
  if (!is.null(attr(output, "status"))) {
    lines <- c(error_message, utils::tail(output, max_log_lines))
    raise_error(paste(lines, collapse = "\n"))
  }
}
