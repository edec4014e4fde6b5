library(testthat)
library(mirkinstat)

test_check("mirkinstat")
