# Rscript tests/reference/zero_inflated.R > tests/reference/zero_inflated.json
suppressMessages(library(pscl))
set.seed(1)
n <- 150
rows <- data.frame(x = round(rnorm(n), 2), g = sample(c("a", "b"), n, TRUE), t = sample(4, n, TRUE))
rows$y <- with(rows, rpois(n, t * exp(0.3 + 0.4 * x)) * (runif(n) > plogis(x - (g == "a"))))
fit <- zeroinfl(y ~ x + g + offset(log(t)) | x + g, rows, reltol = 1e-15)
cat(jsonlite::toJSON(list(
  rows = as.list(rows), coef = unname(coef(fit)), errors = unname(sqrt(diag(vcov(fit)))),
  loglik = c(logLik(fit)), mean = unname(fitted(fit)), zero = unname(predict(fit, type = "zero"))
), digits = 10, auto_unbox = TRUE), "\n")
