\name{plot.itex_result}
\alias{plot.itex_result}
\alias{autoplot.itex_result}
\alias{itex_figure_data}
\title{Figures}
\description{
\code{plot} draws any figure of the report on the current device, as vector
graphics. \code{ggplot2::autoplot} builds a ggplot from the figure's data, which
\code{itex_figure_data} returns. All three need the Python side.
}
\usage{
\method{plot}{itex_result}(x, y = NULL, names = NULL, statistics = NULL, ...)
\method{autoplot}{itex_result}(object, figure = NULL, names = NULL, statistics = NULL, ...)
itex_figure_data(x, figure = NULL, names = NULL, statistics = NULL)
}
\arguments{
\item{x, object}{A result.}
\item{y, figure}{The name of a figure. By default, the first.}
\item{names}{Names for the clusters: in their order, or named by their labels.}
\item{statistics}{For the profile: \code{"mean"}, \code{"median"}, \code{"count"}
or \code{"top_two"}, for all features or named by feature.}
\item{...}{Must be empty.}
}
\details{
\code{autoplot} supports these figures:
\tabular{ll}{
A partition \tab \code{"profile"}, \code{"map"}, \code{"contributions"} \cr
PCA \tab \code{"scree"}, \code{"biplot"} \cr
Correspondence analysis \tab \code{"map"} \cr
A hierarchy \tab \code{"dendrogram"} \cr
An outcome \tab \code{"outcome"}
}
}
\value{
\code{plot} returns \code{x} invisibly, \code{autoplot} a ggplot, and
\code{itex_figure_data} a data frame.
}
\examples{
if (itex_available() && requireNamespace("ggplot2")) withAutoprint({
  fit <- itex_kmeans(iris[1:4], 3)
  plot(fit, "contributions")
  ggplot2::autoplot(fit, "map") + ggplot2::theme_minimal()
  head(itex_figure_data(fit, "profile"))
})
\dontshow{itex_stop()}
}
