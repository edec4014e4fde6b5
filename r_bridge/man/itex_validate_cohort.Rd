\name{itex_validate_cohort}
\alias{itex_validate_cohort}
\alias{itex_build_short_form}
\alias{itex_export_scorer}
\title{Validate, shorten or export a partition}
\description{
\code{itex_validate_cohort} tests whether the clusters recur in new rows.
\code{itex_build_short_form} finds the fewest columns that reproduce them.
\code{itex_export_scorer} writes the rule of \code{predict} as a workbook with
live formulas, or as an SQL query.
}
\usage{
itex_validate_cohort(x, data, weights = NULL)
itex_build_short_form(x, data, feature_count = NULL, weights = NULL)
itex_export_scorer(x, path, row_count = NULL)
}
\arguments{
\item{x}{A partition. \code{itex_export_scorer} also takes a short form.}
\item{data}{Rows that have the features of the fit.}
\item{feature_count}{The number of columns. By default, the fewest that keep
95\% of the best accuracy.}
\item{path}{A file name that ends with \file{.xlsx} or \file{.sql}.}
\item{weights}{A column, an expression in the columns, or a vector. By default,
the column of the fit.}
\item{row_count}{The number of a workbook's rows that have formulas.}
}
\value{
An \code{\link{itex_result}}: a validation has \code{verdicts},
\code{agreement} and \code{is_replicated}, and a short form has
\code{features}, \code{accuracy} and a \code{predict} method.
\code{itex_export_scorer} returns the path, invisibly.
}
\examples{
if (itex_available()) withAutoprint({
  fit <- itex_kmeans(iris[c(TRUE, FALSE), 1:4], 2)
  itex_validate_cohort(fit, iris[c(FALSE, TRUE), ])
  short_form <- itex_build_short_form(fit, iris)
  itex_export_scorer(short_form, tempfile(fileext = ".sql"))
})
\dontshow{itex_stop()}
}
