# Writes smoke_ca.csv: principal coordinates from the ca package, with one supplementary row.
library(ca)
data(smoke)
fit <- ca(rbind(smoke, national = c(42, 29, 20, 9)), suprow = 6)
points <- rbind(fit$rowcoord, fit$colcoord) %*% diag(fit$sv)
dimnames(points) <- list(c(fit$rownames, fit$colnames), 1:3)
write.csv(points, "smoke_ca.csv")
