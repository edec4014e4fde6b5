\name{itex_setup}
\alias{itex_setup}
\alias{itex_available}
\alias{itex_stop}
\title{Set up the Python package}
\description{
\code{itex_stop} ends the Python process and frees its memory. The next call
starts another.

The computing is done by the Python package mirkinstat. Call \code{itex_setup}
once, to install it or to say where it is. Later sessions remember the choice.
}
\usage{
itex_setup(source = NULL, python = NULL)
itex_available()
itex_stop()
}
\arguments{
\item{source}{The directory, wheel or git URL of mirkinstat. It is installed in a
virtual environment of its own, under \code{tools::R_user_dir("mirkinstat")}.
A bare name is refused, since the package is not on PyPI.}
\item{python}{With \code{source}, the Python (3.15 or later) that makes the
environment. Alone, a Python that already has mirkinstat.}
}
\details{
\code{itex_setup} fits a small model before it saves the choice, and reports
the cause if that fails. The environment variable \env{MIRKINSTAT_PYTHON}
overrides the saved choice.

Python runs as a child process that starts on first use and ends with R. An
interrupt terminates it, and the next call starts another.
}
\value{
\code{itex_setup} returns the path of the Python, invisibly.
\code{itex_available} says whether the Python process starts.
}
\examples{
itex_available()
\dontrun{
itex_setup(source = "~/mirkinstat")
itex_setup(python = "~/mirkinstat/.venv/bin/python")
}
\dontshow{itex_stop()}
}
