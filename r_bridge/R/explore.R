# The interactive page of an exploration, in an HTML document.

knit_print.itex_exploration <- function(x, ...) { # nolint: object_name_linter.
  is_html <- knitr::is_html_output(excludes = c("markdown", "gfm", "epub"))
  if (!is_html || !itex_available()) {
    return(NextMethod())
  }
  knitr::raw_block(itex_get(x, "to_iframe"), "html")
}
