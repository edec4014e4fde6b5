\name{itex_report}
\alias{itex_report}
\alias{itex_table}
\alias{itex_save}
\alias{itex_rename_clusters}
\alias{itex_describe_methods}
\title{Reports and tables}
\description{
\code{itex_report} writes the whole report, and \code{itex_save} the record
that Python, the command line and \code{\link{itex_load}} read. The R
Markdown template \code{"report"} makes a Word report with a ggplot of your own:
see \code{vignette("mirkinstat")}.

\code{itex_table} shows one table as the report lays it out: in the console, or
in a knitted HTML, PDF or Word document. Without the Python side it knits the
table's plain data frame.

For a partition, \code{itex_rename_clusters} returns a result whose labels,
tables and predictions carry the names, and \code{itex_describe_methods} a
methods paragraph followed by its references.
}
\usage{
itex_report(x, path, ...)
itex_table(x, table = names(x$tables)[1], title = NULL, digits = 3, ...)
itex_save(x, path)
itex_rename_clusters(x, names)
itex_describe_methods(x)
}
\arguments{
\item{x}{A result.}
\item{path}{The file. A report's name ends with \file{.html}, \file{.tex},
\file{.docx}, \file{.md}, \file{.txt} or \file{.xlsx}.}
\item{table}{One of \code{names(x$tables)}.}
\item{title}{The caption.}
\item{digits}{Significant digits.}
\item{names}{Names for the clusters: in their order, or named by their labels.}
\item{...}{Report options: \code{title}, \code{digits}, \code{names},
\code{statistics}, \code{sections}, \code{table} and \code{templates}. For
\code{statistics}, see \code{\link{plot.itex_result}}.}
}
\value{
\code{itex_report} and \code{itex_save} return the path, invisibly.
}
\examples{
if (itex_available()) withAutoprint({
  fit <- itex_kmeans(iris[1:4], 2)
  itex_table(fit, "profile", names = c("Large", "Small"))
  itex_describe_methods(itex_rename_clusters(fit, c("Large", "Small")))
  itex_report(fit, tempfile(fileext = ".docx"), title = "Irises")
})
\dontshow{itex_stop()}
}
