\name{mirkinstat-package}
\alias{mirkinstat-package}
\alias{mirkinstat}
\docType{package}
\title{Clusters of mixed tables, explained}
\description{
Every method splits the scatter of the data into what each cluster, component
or box explains, and what is left. Call \code{\link{itex_setup}} once, then
start with \code{\link{itex_cluster}} or \code{vignette("mirkinstat")}.
\link{itex_columns} explains how to select columns and rows.
}
\section{Conditions}{
Errors have the class \code{"mirkinstat_error"}; those that the input causes
also have \code{"mirkinstat_data_error"}, and a Python process that fails to start
or stops during a call gives \code{"mirkinstat_worker_error"}. Warnings have the class
\code{"mirkinstat_warning"}.
}
\keyword{package}
