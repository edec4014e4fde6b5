\name{itex_result}
\alias{itex_result}
\alias{print.itex_result}
\alias{summary.itex_result}
\alias{tidy.itex_result}
\alias{glance.itex_result}
\alias{augment.itex_result}
\alias{as.data.frame.itex_result}
\alias{fitted.itex_result}
\alias{nobs.itex_result}
\alias{update.itex_result}
\alias{tidy}
\alias{glance}
\alias{augment}
\title{The result of a method}
\description{
Every method returns a plain list of data frames and factors. It survives
\code{saveRDS}, and the verbs on this page need no Python, except for
\code{newdata} and \code{update}. In knitr it shows its finding and its main table.
}
\usage{
\method{print}{itex_result}(x, ...)
\method{summary}{itex_result}(object, ...)
\method{tidy}{itex_result}(x, table = names(x$tables)[1], ..., wide = FALSE)
\method{glance}{itex_result}(x, ...)
\method{augment}{itex_result}(x, data = NULL, newdata = NULL, ..., new_data = NULL)
\method{as.data.frame}{itex_result}(x, row.names = NULL, optional = FALSE, ...)
\method{fitted}{itex_result}(object, ...)
\method{nobs}{itex_result}(object, ...)
\method{update}{itex_result}(object, formula = NULL, ..., evaluate = TRUE)
}
\arguments{
\item{x, object}{A result.}
\item{table}{One of \code{names(x$tables)}. By default, the main table. A
partition also has \code{"v_tests"}: each cluster's means and shares of levels
by descending v-test, as \code{FactoMineR::catdes} lists them.}
\item{wide}{Whether to return the table as \code{x$tables} has it. Otherwise a
partition's profile, contributions by feature, and PCA's tables by component
have a row per value.}
\item{data}{Rows of the fit, in any order. They are matched by the values of
their active features, or else by row names that are not numbers. If neither
matches, it is an error, except that a partition fitted outside R predicts.}
\item{newdata, new_data}{New rows, for which the columns are predicted.}
\item{row.names, optional}{As in \code{\link{as.data.frame}}.}
\item{formula}{A change to the active features, such as \code{~ . - age}.}
\item{evaluate}{Whether to refit, or else return the new call.}
\item{...}{For \code{update}, the arguments to replace in \code{object$call}.
Otherwise it must be empty.}
}
\details{
Every result has \code{method}, \code{decomposition} (\code{total},
\code{explained}, \code{residual} and \code{contributions}),
\code{statistics}, \code{tables}, and \code{notes}, which say everything that
was dropped, converted or assumed. By class, it also has:
\describe{
\item{\code{itex_partition}}{\code{k}, \code{labels} (a factor),
  \code{centroids}, \code{contributions}, \code{associations}, \code{profile},
  \code{memberships} (up to 2,500,000 cells) and \code{rules}; from \code{\link{itex_cluster}} also \code{structure},
  \code{structure_p}, \code{stability} and \code{runners_up}. \code{model} is
  \code{"kmeans"} or \code{"mixture"}, and a mixture has \code{log_likelihood},
  \code{bic} and \code{entropy}.}
\item{\code{itex_exploration}}{\code{k_values}, \code{recommended_k} and
  \code{solutions}.}
\item{\code{itex_component}}{\code{scores} and \code{loadings}.}
\item{\code{itex_hierarchy}}{\code{k} and \code{labels}.}
\item{\code{itex_overlap}}{\code{members}, \code{intensities} and \code{vaf}.}
\item{\code{itex_box}}{\code{rows}, \code{columns} and \code{intensities}.}
\item{\code{itex_aggregation}}{\code{table}, \code{row_groups} and
  \code{column_groups}.}
}
}
\value{
\code{tidy} gives one table, and \code{glance} the headline figures in one row.
\code{augment} gives the data with each row's cluster, scores or memberships in
columns such as \code{.cluster} and \code{.probability}. \code{as.data.frame} gives the main table,
\code{fitted} the labels or scores, and \code{nobs} the number of rows that have
them, whatever their weights.
}
\seealso{\code{\link{predict.itex_result}}, \code{\link{itex_report}}}
\examples{
if (itex_available()) withAutoprint({
  fit <- itex_cluster(iris, supplementary = "Species")
  summary(fit)
  head(tidy(fit, "v_tests"))
  glance(fit)
  head(augment(fit, iris))
  glance(update(fit, ~ . - Sepal.Width, k = 2))
})
\dontshow{itex_stop()}
}
