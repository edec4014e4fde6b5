# Results and their tables in knitr documents.

max_column_characters <- 30

knit_print.itex_result <- function(x, ...) { # nolint: object_name_linter.
  declare_symbols(x)
  text <- attr(x, "text")[[if (knitr::is_latex_output()) "pdf" else "markdown"]]
  emit_markdown(size_table_columns(text))
}

# R Markdown reads an escaped bracket as the start of a formula.
emit_markdown <- function(blocks) {
  blocks <- gsub("\\[", "&#91;", blocks, fixed = TRUE)
  blocks <- gsub("\\]", "&#93;", blocks, fixed = TRUE)
  knitr::asis_output(paste0("\n\n", blocks, "\n\n", collapse = ""))
}

knit_print.summary.itex_result <- function(x, ...) { # nolint: object_name_linter, line_length_linter.
  table <- format_plain_table(x$result, "decomposition", "Decomposition", 3)
  text <- paste(knit_print.itex_result(x$result), table, sep = "\n\n")
  knitr::asis_output(text, meta = attr(table, "knit_meta"))
}

# Pandoc divides a wide table's width in proportion to the dashes below its
# header. `text` has at most one table.
size_table_columns <- function(text) {
  lines <- split_lines(text)
  rows <- which(startsWith(lines, "|"))
  if (length(rows) < 3) {
    return(text)
  }
  visible <- gsub("\\\\.|&emsp;|`[^`]*`[{]=latex[}]", "x", lines[rows])
  cells <- do.call(rbind, strsplit(substring(visible, 2), "|", fixed = TRUE))
  header_words <- lapply(strsplit(cells[1, ], " "), nchar)
  widths <- pmax(
    vapply(header_words, max, 0) + 2,
    apply(nchar(cells[-1, , drop = FALSE]), 2, max)
  )
  dashes <- strrep("-", pmin(widths, max_column_characters) + 2)
  rules <- mapply(sub, "-+", dashes, cells[2, ])
  lines[rows[2]] <- paste0("|", paste(rules, collapse = "|"), "|")
  paste(lines, collapse = "\n")
}

# pdflatex fails on the Unicode symbols in a rule unless they are declared.
declare_symbols <- function(x) {
  symbols <- attr(x, "symbols")
  is_knitting <- isTRUE(getOption("knitr.in.progress"))
  if (length(symbols) && is_knitting && knitr::is_latex_output()) {
    codes <- vapply(names(symbols), utf8ToInt, 0L)
    lines <- sprintf("\\DeclareUnicodeCharacter{%04X}{%s}", codes, symbols)
    lines <- c("\\ifPDFTeX", lines, "\\fi")
    dependencies <- rmarkdown::latex_dependency("iftex", extra_lines = lines)
    knitr::knit_meta_add(list(dependencies))
  }
}

itex_table <- function(x, table = names(x$tables)[1], title = NULL, digits = 3,
                       ...) {
  check_result(x)
  if (!itex_available()) {
    if (...length()) {
      raise_warning(paste0(
        "Without Python, these options are not applied: ",
        toString(...names()), "."
      ))
    }
    return(format_plain_table(x, table, title, digits))
  }
  render_table <- function(method) {
    itex_get(x, method, table = table, title = title, digits = digits, ...)
  }
  if (!isTRUE(getOption("knitr.in.progress"))) {
    structure(render_table("to_text"), class = "itex_table")
  } else if (knitr::is_latex_output()) {
    packages <- c("booktabs", "longtable")
    dependencies <- lapply(packages, rmarkdown::latex_dependency)
    knitr::raw_block(render_table("to_latex"), "latex", meta = dependencies)
  } else {
    emit_markdown(size_table_columns(render_table("to_markdown")))
  }
}

print.itex_table <- function(x, ...) {
  check_dots_empty()
  cat(x)
  invisible(x)
}

print.itex_text <- function(x, ...) {
  check_dots_empty()
  writeLines(strwrap(split_lines(x)))
  invisible(x)
}

knit_print.itex_text <- function(x, ...) { # nolint: object_name_linter.
  declare_symbols(x)
  emit_markdown(escape_markdown(split_lines(x)))
}

split_lines <- function(text) strsplit(unclass(text), "\n", fixed = TRUE)[[1]]

format_plain_table <- function(x, table, title, digits) {
  frame <- tidy.itex_result(x, table, wide = TRUE)
  is_numeric <- vapply(frame, inherits, NA, "numeric")
  frame[is_numeric] <- lapply(frame[is_numeric], function(values) {
    ifelse(is.na(values), "", vapply(values, format, "", digits = digits))
  })
  align <- ifelse(is_numeric, "r", "l")
  if (!knitr::is_latex_output()) {
    return(format_pipe_table(frame, align, title))
  }
  # One tabular per 40 rows, scaled down if it exceeds the line width.
  pages <- split(frame, (seq_len(nrow(frame)) - 1) %/% 40)
  latex <- vapply(pages, function(page) {
    tabular <- knitr::kable(page, "latex",
      align = align, row.names = FALSE, booktabs = TRUE, linesep = ""
    )
    paste0(
      "\\noindent\\resizebox{\\ifdim\\width>\\linewidth\\linewidth",
      "\\else\\width\\fi}{!}{", trimws(tabular), "}\n\n"
    )
  }, "")
  symbols <- attr(x, "symbols")
  for (symbol in names(symbols)) {
    latex <- gsub(symbol, symbols[[symbol]], latex, fixed = TRUE)
  }
  block <- c(title, "\n\n```{=latex}\n", latex, "```\n\n")
  packages <- c("booktabs", "graphicx")
  dependencies <- lapply(packages, rmarkdown::latex_dependency)
  knitr::asis_output(paste(block, collapse = ""), meta = dependencies)
}

# Pandoc converts a pipe table to every format, but drops HTML tags in Word.
format_pipe_table <- function(frame, align, title) {
  frame[] <- lapply(frame, escape_markdown)
  lines <- knitr::kable(frame, "pipe",
    align = align, row.names = FALSE, col.names = escape_markdown(names(frame)),
    caption = if (!is.null(title)) escape_markdown(title)
  )
  emit_markdown(paste(lines, collapse = "\n"))
}

# Escape ASCII punctuation, except for parentheses, which would start a formula
# and the vertical bar, which kable escapes.
escape_markdown <- function(values) {
  text <- gsub("[[:space:]]+", " ", ifelse(is.na(values), "", paste(values)))
  gsub("([!-'*-/:-@[-`{}~])", "\\\\\\1", text, perl = TRUE)
}
