# Writes outcome.csv and outcome.json. Run from the repository root:
# Rscript tests/reference/outcome.R
suppressMessages({library(survey); library(survival)})
set.seed(1)
group <- rep(1:3, c(400, 150, 50))
n <- length(group)
event_time <- ceiling(rexp(n, c(0.05, 0.065, 0.08)[group]))
censoring_time <- ceiling(runif(n, 0, 50))
data <- data.frame(
  group,
  x = round(rnorm(n, 1.5 * group), 2),
  z = round(rnorm(n, 2 * (group == 2)), 2),
  w = round(rlnorm(n, 0, 0.7), 2),
  score = round(rnorm(n, 0.2 * group, c(1, 1.5, 2)[group]), 2),
  relapse = rbinom(n, 1, c(0.2, 0.3, 0.35)[group]),
  plan = sample(c("a", "b", "c"), n, TRUE),
  time = pmin(event_time, censoring_time),
  died = as.integer(event_time <= censoring_time)
)
write.csv(data, "tests/reference/outcome.csv", row.names = FALSE, quote = FALSE)
data$group <- factor(group)
design <- svydesign(~1, weights = ~w, data = data)

summarise_survival <- function(weights, robust) {
  data$weights <- weights
  curves <- survfit(Surv(time, died) ~ group, data, weights = weights, robust = robust,
                    conf.type = "log-log")
  at_10 <- summary(curves, times = 10)
  cox <- coxph(Surv(time, died) ~ group, data, weights = weights, robust = robust,
               ties = "breslow")
  log_rank <- if (robust) cox$rscore else survdiff(Surv(time, died) ~ group, data)$chisq
  list(
    medians = unname(summary(curves)$table[, c("median", "0.95LCL", "0.95UCL")]),
    at_10 = cbind(at_10$surv, at_10$lower, at_10$upper),
    ratios = unname(exp(cbind(coef(cox), confint(cox)))),
    p = pchisq(c(log_rank), 2, lower.tail = FALSE)
  )
}
summarise_test <- function(test, estimate) c(estimate, test$conf.int, test$p.value)
scores <- split(data$score, group)
counts <- table(group, data$relapse)[, c("1", "0")]
means <- svyby(~score, ~group, design, svymean)
shares <- svyby(~relapse, ~group, design, svymean)
wald <- regTermTest(svyglm(score ~ group, design), ~group)

jsonlite::write_json(list(
  mean_3 = summarise_test(t.test(scores[[3]]), mean(scores[[3]]))[1:3],
  mean_3_vs_1 = summarise_test(
    t.test(scores[[3]], scores[[1]]), mean(scores[[3]]) - mean(scores[[1]])
  ),
  welch_p = oneway.test(score ~ group, data)$p.value,
  share_3 = c(prop.test(counts[3, , drop = FALSE], correct = FALSE)$conf.int),
  share_3_vs_1_p = prop.test(counts[c(3, 1), ], correct = FALSE)$p.value,
  plan_p = chisq.test(group, data$plan)$p.value,
  survival = summarise_survival(1, FALSE),
  weighted = list(
    means = unname(coef(means)), mean_errors = unname(SE(means)),
    shares = unname(coef(shares)), share_errors = unname(SE(shares)),
    wald_p = wald$p[1],
    plan_p = unname(svychisq(~ group + plan, design)$p.value),
    survival = summarise_survival(data$w, TRUE)
  )
), "tests/reference/outcome.json", digits = NA, auto_unbox = TRUE)
