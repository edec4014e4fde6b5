\name{itex_compare_outcome}
\alias{itex_compare_outcome}
\title{Compare an outcome between clusters}
\description{
Estimates by cluster with 95\% confidence intervals, pairwise contrasts and an
overall test, for a numeric, categorical or censored outcome.
}
\usage{
itex_compare_outcome(x, data, outcome, event = NULL, weights = NULL, bch = TRUE)
}
\arguments{
\item{x}{A partition.}
\item{data}{Rows that have the features of the fit.}
\item{outcome}{A column, an expression in the columns, or a vector. It may be a
right-censored \code{Surv} object.}
\item{event}{For a censored time, given like \code{outcome}: 1 or \code{TRUE}
for an event, and 0 or \code{FALSE} for a censored time.}
\item{weights}{Given like \code{outcome}. By default, the column of the fit.}
\item{bch}{Whether to correct a mixture's estimates for classification error.}
}
\value{
An \code{\link{itex_result}} with the tables \code{estimates} and
\code{contrasts}, and for a censored outcome \code{survival} and \code{curves}.
}
\examples{
if (itex_available()) withAutoprint({
  fit <- itex_kmeans(USArrests, 3, supplementary = "UrbanPop")
  tidy(itex_compare_outcome(fit, USArrests, UrbanPop), "contrasts")
})
\dontshow{itex_stop()}
}
