\name{predict.itex_result}
\alias{predict.itex_result}
\alias{cut.itex_hierarchy}
\alias{as.hclust.itex_hierarchy}
\alias{itex_reconstruct}
\alias{itex_entity_contributions}
\alias{itex_score_rows}
\alias{itex_get_partition}
\alias{itex_get}
\title{Use a result}
\description{
These verbs need the Python side. They also work on a result that was read
back by \code{readRDS}.
}
\usage{
\method{predict}{itex_result}(object, newdata = NULL, type = "class", ..., new_data = NULL)
itex_score_rows(x, data)
itex_get_partition(x, k = NULL)
\method{cut}{itex_hierarchy}(x, k, ...)
\method{as.hclust}{itex_hierarchy}(x, ...)
itex_reconstruct(x, ...)
itex_entity_contributions(x, data, by_category = FALSE, weights = NULL)
itex_get(x, what, ...)
}
\arguments{
\item{x, object}{A result.}
\item{newdata, new_data}{Rows that have the features of the fit, in any order. Without
it, the rows of the fit.}
\item{type}{\code{"class"}, or for a partition \code{"prob"}.}
\item{k}{The number of clusters.}
\item{by_category}{Whether each level of a nominal feature gets a column.}
\item{weights}{The row weights, if the fit had them as a vector or an
expression.}
\item{data}{The data of the fit, or some of its rows. For
\code{itex_score_rows}, any rows.}
\item{what}{The name of any other part or verb of the Python result, such as
\code{"linkage"}, \code{"basis"} or \code{"appcod"}.}
\item{...}{Options of the verb, named as in Python. Any other is an error.}
}
\value{
\code{predict} gives a factor of clusters, or for components a data frame of
scores. With \code{type = "prob"} it gives a data frame of probabilities, with a
column per cluster. \code{itex_score_rows} gives each row's \code{cluster},
\code{probability}, \code{second_cluster}, \code{distance} and
\code{is_outlier}. \code{itex_get_partition} gives one solution of
\code{\link{itex_explore_clusters}}.

\code{cut} gives a factor. \code{itex_reconstruct} gives a hierarchy's
model in the shape and units of its input. \code{itex_entity_contributions}
gives each cell's contribution to the explained scatter.
}
\examples{
if (itex_available()) withAutoprint({
  fit <- itex_kmeans(USArrests, 3)
  predict(fit, head(USArrests))
  predict(fit, head(USArrests), type = "prob")
  itex_score_rows(fit, head(USArrests))
  itex_entity_contributions(fit, head(USArrests))
  itex_get(fit, "appcod", USArrests, limit = 2)

  tree <- itex_divisive(USArrests, 4)
  head(cut(tree, 2))
  head(itex_reconstruct(tree, k = 2))
})
\dontshow{itex_stop()}
}
