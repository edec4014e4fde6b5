\name{itex_columns}
\alias{itex_columns}
\title{Selecting columns and rows}
\description{
\code{features}, \code{supplementary}, \code{nominal}, \code{ordinal} and
\code{cross} take a tidyselect expression, as \code{dplyr::select} does. They
also take names, positions, a logical mask or a formula. A selection by rule
(\code{where}, \code{everything}, \code{!}, \code{-} or a formula's dot) omits
ids and columns that have another role.

\code{weights}, \code{labels}, \code{subset}, \code{outcome} and \code{event}
are evaluated among the columns, as in \code{lm}. A bare column name takes that
role and is no feature. The columns in a longer expression, such as
\code{sales / sum(sales)}, remain features unless \code{features} omits them.

In your own function, forward any of these arguments with double braces. A
grouped data frame is fitted as a whole, with a warning.
}
\examples{
if (itex_available()) withAutoprint({
  itex_kmeans(iris, 2, features = starts_with("Petal"), supplementary = Species)
  cluster_cars <- function(columns) {
    itex_kmeans(mtcars, 2,
      features = {{ columns }}, weights = wt / sum(wt), subset = cyl > 4
    )
  }
  cluster_cars(mpg:hp)
})
\dontshow{itex_stop()}
}
